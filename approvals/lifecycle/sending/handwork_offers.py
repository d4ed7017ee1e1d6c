"""Where people carry writes out, a worker only tells them that one is ready."""

from datetime import timedelta

from approvals.audit.record import record
from approvals.lifecycle.locks import InForce
from approvals.models import Action, Event
from approvals.models.statements import change
from approvals.outbox.announce import announce
from approvals.values.actors import WORKER

# So that one whose connector becomes able to send is not forgotten.
_JUDGED_EVERY = timedelta(minutes=10)


def offer(action: Action, in_force: InForce) -> None:
    """Announce a locked action that nothing holds back, once for each time that it gets there."""
    turns = Event.objects.filter(
        action_id=action.id, type__in=("action.approved", "action.offered")
    ).order_by("id")
    is_news = action.error or turns.values_list("type", flat=True).last() != "action.offered"
    change(action, due_at=in_force.now + _JUDGED_EVERY, error=None)
    if is_news:
        detail = {"connector": action.connector}
        event = record("action.offered", actor=WORKER, action=action, detail=detail)
        announce(action, event, in_force.config)
