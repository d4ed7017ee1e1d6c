"""Idempotency keys, and the actions that they staged."""

import hashlib

import rfc8785
from django.db.models import Q, QuerySet, TextField
from django.db.models.expressions import RawSQL

from approvals.models import Action
from approvals.policy.duplicates import request_of
from approvals.policy.menu import Caller, visible_actions
from approvals.values.redaction import storable_text

# `key_digest` in SQL, for rows whose scope the caller does not name.
_DIGEST = """encode(sha256(convert_to(
    '["agent",' || to_json(approvals_action.agent_id) || ',' || to_json(approvals_action.scope)
    || ',' || to_json(%s::text) || ']', 'UTF8')), 'hex')"""


def key_digest(agent: str, scope: str, key: str, namespace: str = "agent") -> str:
    return hashlib.sha256(rfc8785.dumps([namespace, agent, scope, key])).hexdigest()


def staged_with(caller: Caller, key: str) -> Q:
    """The actions that this key staged, and what reviewers put in their place."""
    found = Q(pk__in=[])
    for actions in _first_staged(caller, key):
        for id in {request_of(id) for id in actions.values_list("id", flat=True)}:
            found |= Q(id=id) | Q(id__startswith=f"{id}-")
    return found


def _first_staged(caller: Caller, key: str) -> list[QuerySet[Action]]:
    actions = visible_actions(caller)
    if not caller.is_host:
        digest = key_digest(caller.agent.name, caller.customer or "", key, caller.namespace)
        return [actions.filter(key_digest=digest)]
    # A per-customer key follows all its tokens' actions, and each customer has keys of their own.
    # The stored key only narrows the search: it may be masked, and the first release stored none.
    alike = [storable_text(key), None]
    digest_there = RawSQL(_DIGEST, [key], TextField())
    return [
        actions.filter(
            personal__isnull=False, personal__idempotency_key=each, key_digest=digest_there
        )
        for each in alike
    ]
