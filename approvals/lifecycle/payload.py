"""An action's id, and the payload that people approve."""

import base64
import hashlib
import secrets
from typing import Any

import rfc8785
from django.utils.crypto import salted_hmac

from approvals.agents.keys import key_digest as key_digest
from approvals.config.resolved import Config
from approvals.connectors.protocol import Call, Checked
from approvals.models import Action, ActionPersonal, Agent
from approvals.providers.calling import MAX_ID_LENGTH
from approvals.tools.amounts import money_of
from approvals.tools.definition import Tool
from approvals.values.paths import split
from approvals.values.redaction import redact_text


def action_id(key_digest: str) -> str:
    """The same after a database restore, so that a retry meets its own effect at the provider."""
    digest = salted_hmac("secondkey.action", key_digest, algorithm="sha256").digest()
    return "act_" + base64.b32encode(digest[:15]).decode().lower()


def amendment_id(original: str) -> str:
    """Keeps the first id as its stem, so the provider's list shows that the request was met."""
    stem, _, revision = original.partition("-")
    return f"{stem}-{int(revision or 1) + 1}"


def draft(
    *,
    id: str,
    key_digest: str,
    agent: Agent,
    scope: str,
    tool: Tool,
    connector: str,
    arguments: dict[str, Any],
    checked: Checked,
    case: dict[str, Any],
    recipient: str,
) -> Action:
    """An action that is not stored yet."""
    money = money_of(tool, arguments, checked.pinned)
    public, personal = split(arguments, tool.sensitive)
    given = tool.target_in(public)
    action = Action(
        id=id,
        key_digest=key_digest,
        agent=agent,
        scope=scope,
        customer_id=checked.customer or scope or None,
        tool=tool.name,
        effect=tool.effect,
        connector=connector,
        target=checked.target,
        alias=given if given != checked.target and len(given) <= MAX_ID_LENGTH else "",
        public_arguments=public,
        pinned=checked.pinned,
        amount=money.amount if money else None,
        currency=money.currency if money else "",
        exponent=money.exponent if money else None,
        incoming=bool(tool.money and tool.money.direction == "in"),
        title=redact_text(tool.title_for(arguments, money)),
        staged_facts=checked.facts,
        facts=checked.facts,
        provider_url=checked.url,
        approvals_needed=0,
    )
    if checked.read_at:
        action.facts_at = checked.read_at
    action.personal_part = ActionPersonal(
        action=action,
        salt=secrets.token_hex(16),
        arguments=personal,
        recipient=recipient if tool.customer == "required" else "",
        case=case,
    )
    action.digest = digest_of(action)
    action.fingerprint = _fingerprint(action, tool)
    return action


def digest_of(action: Action) -> str:
    salt = action.personal_part.salt if action.personal_part else ""
    payload = {
        "tool": action.tool,
        "effect": action.effect,
        "connector": action.connector,
        "target": action.target,
        "arguments": action.arguments,
        "pinned": action.pinned,
        "recipient": action.recipient,
    }
    return hashlib.sha256(salt.encode() + rfc8785.dumps(payload)).hexdigest()


def call_for(action: Action, config: Config) -> Call:
    tool = config.tools.get(action.tool)
    return Call(
        tool=action.tool,
        arguments=action.arguments,
        customer=action.scope or None,
        action_id=action.id,
        recipient=action.recipient or None,
        pinned=action.pinned,
        thread=action.thread,
        operation=tool.operation if tool else None,
    )


def _besides_target(action: Action, tool: Tool) -> Any:
    return split(action.arguments, [tool.target] if tool.target else [])[0]


def _fingerprint(action: Action, tool: Tool) -> str:
    # The same amount on the same target is the same request, whatever reason it gives.
    what: Any = [action.amount, action.currency]
    if not (action.money and action.target):
        what = [_besides_target(action, tool), action.scope]
    parts = rfc8785.dumps([action.tool, action.target, what])
    return salted_hmac("secondkey.fingerprint", parts, algorithm="sha256").hexdigest()[:32]
