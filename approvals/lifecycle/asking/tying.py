"""Tie a draft to its application's conversation, and to the action that it comes after."""

from approvals.models import Action
from approvals.policy.duplicates import request_of
from approvals.policy.menu import Caller, visible_actions
from approvals.values.redaction import is_storable, storable_text
from approvals.values.ties import Ties, checked_metadata, checked_thread, invalid_field


def resolved(caller: Caller, ties: Ties) -> Ties:
    """Checked, and with what the application set in place of what a model may have."""
    return Ties(
        thread=checked_thread(caller.thread or ties.thread),
        metadata=checked_metadata(checked_metadata(ties.metadata) | dict(caller.metadata)),
        after=_own_action(caller, ties.after),
    )


def tie(draft: Action, ties: Ties, key: str) -> None:
    assert draft.personal_part is not None
    draft.thread, draft.personal_part.metadata, draft.after_id = ties
    draft.personal_part.idempotency_key = storable_text(key)


def comes_after_the_same(action: Action, ties: Ties) -> bool:
    """An action and its replacement are one request, so either id names it."""
    return request_of(action.after_id or "") == request_of(_id_in(ties.after))


def _own_action(caller: Caller, after: object) -> str | None:
    if not (id := _id_in(after)):
        return None
    # Another agent's or customer's action reads exactly like one that does not exist.
    if not is_storable(id) or not visible_actions(caller).filter(id=id).exists():
        raise invalid_field("after", "you have no such action: give the id of one that you staged")
    return id


def _id_in(after: object) -> str:
    return "" if after is None else str(after).strip()
