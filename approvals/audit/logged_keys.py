"""Actions' idempotency keys. The first release kept them only in the log."""

from collections.abc import Iterable

from approvals.audit.record import STAGED
from approvals.audit.subjects import among
from approvals.models import Action, Event
from approvals.policy.duplicates import request_of


def keys_of(actions: Iterable[Action]) -> dict[str, str]:
    """By action id. An undo has none, nor has an action whose customer was erased."""
    kept = {a.id: a.personal_part.idempotency_key for a in actions if a.personal_part}
    logged: dict[str, str] = {}
    if first_ids := {request_of(id) for id, key in kept.items() if key is None}:
        events = Event.objects.filter(among("action_id", first_ids), type=STAGED)
        for event in events.select_related("personal"):
            logged[event.action_id] = event.personal_detail.get("idempotency_key", "")
    keys = {id: key or logged.get(request_of(id)) for id, key in kept.items()}
    return {id: key for id, key in keys.items() if key}
