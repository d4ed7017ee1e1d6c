"""Why an action that somebody has decided on is waiting again."""

from approvals.models import Action, Event
from approvals.policy.thread_order import EARLIER_FAILED
from approvals.policy.warnings import MAYBE_SENT

_NEW_WARNINGS = {"possible_duplicate", "open_dispute", EARLIER_FAILED, MAYBE_SENT}
_TURNS = ("action.approval_given", "action.answered", "action.approval_voided", "action.returned")


def why_waiting(action: Action) -> str:
    """In a few words, from its latest turn. Empty if it has had none."""
    turns = Event.objects.filter(action_id=action.pk, type__in=_TURNS).order_by("-id")
    match list(turns[:2]):
        # A return comes straight after the lost approval that caused it.
        case [Event(type="action.approval_voided") as lost, *_] | [
            Event(type="action.returned"),
            Event(type="action.approval_voided") as lost,
        ]:
            is_news = lost.detail["code"] in _NEW_WARNINGS
            return "Back with a new warning" if is_news else "Back: an approval no longer counts"
        case [Event(type="action.returned"), *_]:
            return "Back: a rule asks for more approvals"
        case [Event(type="action.answered"), *_]:
            return "The agent answered"
        case [Event(type="action.approval_given"), *_]:
            return "Needs another approver"
    return ""
