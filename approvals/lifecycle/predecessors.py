"""The action that another was staged `after`, and what a replacement or an undo keeps of it."""

from approvals.audit.logged_keys import keys_of
from approvals.models import Action
from approvals.values.states import State


def predecessor_of(action: Action) -> Action | None:
    """The action that it was staged after, or the last that a reviewer put in that one's place."""
    if not action.after_id:
        return None
    found = Action.objects.get(id=action.after_id)
    while found.state == State.SUPERSEDED:
        found = Action.objects.get(amends=found)
    return found


def queue_behind(draft: Action) -> None:
    """Have the end of its predecessor wake it. If that slips past just now, the sweeper does."""
    predecessor = predecessor_of(draft)
    if predecessor and predecessor.state != State.SUCCEEDED:
        draft.waits_for = predecessor
        Action.objects.filter(id=predecessor.id).update(is_followed=True)


def keep_ties(draft: Action) -> None:
    """A replacement is the same request. An undo is a new one in the same conversation."""
    earlier, personal = draft.amends or draft.undo_of, draft.personal_part
    if earlier is None or personal is None:
        return
    draft.thread, personal.metadata = earlier.thread, earlier.metadata
    personal.idempotency_key = ""
    if draft.amends:
        personal.idempotency_key = keys_of([earlier]).get(earlier.id, "")
        draft.after_id, draft.waits_for_id = earlier.after_id, earlier.waits_for_id
        draft.is_followed = earlier.is_followed
        draft.batch_id, draft.batch_total = earlier.batch_id, earlier.batch_total
        if draft.batch_total is not None and draft.currency != earlier.currency and draft.batch:
            draft.batch_total = (draft.batch.totals or {}).get(draft.currency, 0)
