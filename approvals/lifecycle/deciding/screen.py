"""What a reviewer had on the screen travels with their decision, signed."""

from typing import Any

from django.core import signing

from approvals.models import Action
from approvals.models.threads import Transcript
from approvals.policy.checks import checks_detail, checks_personal
from approvals.values.errors import Conflict

_SALT = "secondkey.screen"


def snapshot(action: Action, transcript: Transcript | None = None) -> str:
    """`transcript` is the one that the page shows beside it, if any."""
    screen = _on_screen(action)
    if transcript:
        named = ("id", "version", "digest")
        screen["transcript"] = {name: getattr(transcript, name) for name in named}
    return signing.dumps(screen, salt=_SALT, compress=True)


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


def shown_detail(screen: dict[str, Any]) -> dict[str, Any]:
    """For the permanent part of a decision's event. The transcript is only named there."""
    transcript = {"transcript": screen["transcript"]} if "transcript" in screen else {}
    return checks_detail(screen["checks"]) | transcript


def kept_with_decision(screen: dict[str, Any]) -> dict[str, Any]:
    kept = {name: screen[name] for name in ("facts", "facts_at", "warnings")}
    return kept | checks_personal(screen["checks"])
