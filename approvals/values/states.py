"""The states of an action and the moves between them."""

from enum import StrEnum


class State(StrEnum):
    PENDING = "pending"
    NEEDS_INFO = "needs_info"
    APPROVED = "approved"
    EXECUTING = "executing"
    UNKNOWN = "unknown"
    SUBMITTED = "submitted"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"
    REJECTED = "rejected"
    EXPIRED = "expired"
    SUPERSEDED = "superseded"


class Effect(StrEnum):
    READ = "read"
    REVERSIBLE = "reversible"
    IRREVERSIBLE = "irreversible"


WAITING = (State.PENDING, State.NEEDS_INFO)
UNSENT = (*WAITING, State.APPROVED)
IN_FLIGHT = (State.EXECUTING, State.UNKNOWN, State.SUBMITTED)
OPEN = (*UNSENT, *IN_FLIGHT)
# These count against their payment and against budgets.
HOLDING = (*OPEN, State.SUCCEEDED)
DONE = tuple(state for state in State if state not in OPEN)

_ENDS_UNSENT = {State.REJECTED, State.EXPIRED, State.CANCELLED, State.SUPERSEDED}
_ANSWERS = {State.SUBMITTED, State.SUCCEEDED, State.FAILED}

MOVES: dict[State, set[State]] = {
    State.PENDING: {State.APPROVED, State.NEEDS_INFO, *_ENDS_UNSENT},
    State.NEEDS_INFO: {State.PENDING, *_ENDS_UNSENT},
    State.APPROVED: {State.EXECUTING, State.CANCELLED, State.EXPIRED, State.PENDING},
    State.EXECUTING: {State.UNKNOWN, State.APPROVED, *_ANSWERS},
    State.UNKNOWN: {State.EXECUTING, *_ANSWERS},
    State.SUBMITTED: {State.SUCCEEDED, State.FAILED},
    # Only the provider's word reopens a finished action.
    State.SUCCEEDED: {State.FAILED, State.SUBMITTED},
    State.FAILED: {State.SUCCEEDED, State.SUBMITTED},
    **{state: set() for state in _ENDS_UNSENT},
}
