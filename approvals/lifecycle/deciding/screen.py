"""What a reviewer had on the screen travels with their decision, signed."""

from typing import Any

from django.core import signing

from approvals.models import Action
from approvals.policy.checks import checks_personal
from approvals.values.errors import Conflict

_SALT = "secondkey.screen"


def snapshot(action: Action) -> str:
    return signing.dumps(_on_screen(action), salt=_SALT, compress=True)


def seen_of(action: Action, snapshot: str) -> dict[str, Any]:
    """With no snapshot, as in a bulk decision, it is the action as it is stored."""
    if not snapshot:
        return _on_screen(action)
    try:
        seen: dict[str, Any] = signing.loads(snapshot, salt=_SALT)
    except signing.BadSignature:
        seen = {}
    if seen.get("action_id") != action.id:
        raise Conflict("stale_page", "This form is not for this action. Open the action again.")
    # A page may have been opened before an upgrade.
    return {"checks": []} | seen


def _on_screen(action: Action) -> dict[str, Any]:
    return {
        "action_id": action.id,
        "facts": action.facts,
        "facts_at": action.facts_at.isoformat(),
        "warnings": action.warnings,
        "checks": action.checks,
    }


def kept_with_decision(screen: dict[str, Any]) -> dict[str, Any]:
    kept = {name: screen[name] for name in ("facts", "facts_at", "warnings")}
    return kept | checks_personal(screen["checks"])
