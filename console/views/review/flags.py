"""The few words that say why an action needs a person."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from approvals.config.resolved import Config
from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.models import Action, Attention, User
from approvals.policy.authority import Panel, deciders, unapprovable
from approvals.policy.seats import Seat
from approvals.policy.visibility import hidden_among_warnings
from approvals.policy.warnings import needs_reason
from approvals.values.errors import Refusal
from approvals.values.states import WAITING, State
from approvals.values.teams import in_words
from console.text import words

_WARNINGS = {
    "claim_contradicted": "Claim contradicted",
    "blocks_card": "Blocks the card",
    "maybe_sent": "May have been sent",
    "already_at_provider": "Already at the provider",
}
_NOT_YOURS = {
    "already_approved": "You approved",
    "own_agent": "Your agent",
    "own_request": "Your request",
    "own_edit": "Your edit",
    "role_required": "Senior only",
    "team_required": "Needs another team",
    "outside_queue": "Not your queue",
    "over_limit": "Over your limit",
    "over_daily_limit": "Over your daily limit",
}

_NOT_THEIRS = {
    "already_approved": "has approved it already",
    "own_agent": "owns its agent or issued its key",
    "own_request": "asked for it",
    "own_edit": "edited it",
    "role_required": "is not a senior",
    "team_required": "is in no team that it still needs",
    "outside_queue": "is in no team of its queue",
    "over_limit": "has too low a limit",
    "over_daily_limit": "has too little left of their daily limit",
}


class Flag(NamedTuple):
    label: str
    tone: str = "neutral"
    detail: str = ""


def warning_flag(warning: dict[str, str]) -> Flag:
    label = _WARNINGS.get(warning["code"], words(warning["code"]))
    if name := warning.get("check"):
        label = f"{label}: {name}"
    return Flag(label, "warning" if needs_reason([warning]) else "neutral", warning["message"])


def preset_reason(action: Action) -> str:
    return "" if action.reason_code == "other" else REJECT_REASONS.get(action.reason_code, "")


def who_cannot(action: Action, config: Config) -> dict[User, str]:
    """Each analyst or senior who cannot approve a waiting action, and why, said of them."""
    panel = Panel(deciders() if action.state in WAITING else [], [action], config)
    return {
        person: _NOT_THEIRS.get(refusal.code, "is not allowed to")
        for person in panel.people
        if (refusal := panel.why_not(person, action))
    }


def flags_for(actions: Sequence[Action], viewer: User, config: Config) -> dict[str, list[Flag]]:
    waiting = [action for action in actions if action.state in WAITING]
    panel, stuck = Panel([viewer], waiting, config), unapprovable(waiting, config)
    warnings = (warning for action in waiting for warning in action.warnings)
    hidden = hidden_among_warnings(warnings, viewer, config)
    return {
        action.id: [
            *_alerts(action),
            *(
                _while_waiting(action, viewer, panel, action.id in stuck, hidden)
                if action.state in WAITING
                else _afterwards(action, config)
            ),
        ]
        for action in actions
    }


def _alerts(action: Action) -> Iterator[Flag]:
    if action.attention and action.attention != action.state:
        yield Flag(Attention(action.attention).label, "warning")
    if getattr(action, "expiring", False):
        yield Flag("Expires soon", "warning")
    if action.paused_at and action.is_open:
        yield Flag("Paused")
    if action.batch_id:
        yield Flag("With its batch" if action.with_batch else "From a batch")


def _while_waiting(
    action: Action, viewer: User, panel: Panel, stuck: bool, hidden: set[str]
) -> Iterator[Flag]:
    if stuck:
        yield Flag("Nobody can approve", "danger")
    for warning in action.warnings:
        flag = warning_flag(warning)
        yield flag._replace(detail="") if warning.get("action_id") in hidden else flag
    if action.approvals_needed > 1:
        yield Flag(f"{panel.given(action)} of {action.approvals_needed} approvals", "accent")
    if (quorum := panel.quorum(action)).teams_missing:
        between = "and" if len(quorum.open_teams) == quorum.teams_missing else "or"
        yield Flag(f"Needs {in_words(quorum.open_teams, between)}", "accent")
    match panel.seat_for(viewer, action) if viewer.decides and not stuck else None:
        case Refusal() as refusal:
            yield Flag(_NOT_YOURS.get(refusal.code, "Not for you"), detail=refusal.message)
        case Seat(absent=User() as absent):
            yield Flag(f"For {absent}", detail="You would approve it as their deputy.")
    if action.amends_id or action.undo_of_id:
        yield Flag("Edited" if action.editors else "Amended" if action.amends_id else "Undo")
    if rules := ", ".join(dict.fromkeys(rule["name"] for rule in action.rules)):
        yield Flag(rules, "text", rules)
    elif action.irreversible and not action.warnings:
        yield Flag("Cannot be undone", "text")


def _afterwards(action: Action, config: Config) -> Iterator[Flag]:
    if action.connector in config.by_hand and action.is_in(State.APPROVED, State.EXECUTING):
        yield Flag("To do by hand", "accent") if action.state == State.APPROVED else Flag("Taken")
    if action.error:
        yield Flag(action.error["message"], "text", action.error["message"])
    elif reason := preset_reason(action):
        yield Flag(reason, "text")
    elif not action.approvals_needed:
        yield Flag("No review needed", "text")
