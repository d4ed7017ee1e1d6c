"""How an attempt can end, and what each ending does to its action."""

from dataclasses import dataclass

from approvals.audit.record import record
from approvals.connectors.protocol import Outcome
from approvals.lifecycle import locks
from approvals.lifecycle.context import inside_window
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.sending import outcomes
from approvals.lifecycle.sending.dispatch import Stop, holds_lease
from approvals.lifecycle.sending.leases import Lease
from approvals.models import Action, Attempt
from approvals.models.statements import change
from approvals.models.trips import few_trips
from approvals.providers.calling import provider_words
from approvals.values.actors import WORKER
from approvals.values.states import State


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    # "reply" to this attempt's own call, or "lookup".
    source: str


@dataclass(frozen=True)
class Doubt:
    """The call went out, and no usable answer came back."""

    message: str


Ending = Answer | Doubt | Stop


def record_ending(lease: Lease, ending: Ending) -> None:
    with few_trips():
        in_force, action = locks.begin_change_of(lease.action.id)
        _end(lease, action, ending, in_force)


def record_endings(ended: list[tuple[Lease, Ending]]) -> list[str]:
    """Several in one transaction. Gives the ids of their actions, less any that must wait."""
    with few_trips():
        in_force, free = locks.queue_change_of_free([lease.action.id for lease, _ in ended])()
        for lease, ending in ended:
            if action := free.get(lease.action.id):
                _end(lease, action, ending, in_force)
    return list(free)


def _end(lease: Lease, action: Action, ending: Ending, in_force: InForce) -> None:
    is_holder = holds_lease(action, lease.attempt)
    # Its first ending stands: a lapsed attempt stays lapsed.
    if is_holder or action.attempts.filter(id=lease.attempt.pk, finished_at=None).exists():
        outcomes.close(lease.attempt, *_summary(ending), in_force.now)
    if is_holder:
        _conclude(lease, action, ending, in_force)
    elif isinstance(ending, Answer):
        _weigh_late_answer(lease, action, ending, in_force)
    elif (
        isinstance(ending, Stop)
        and _is_only_doubt(lease, action)
        and not inside_window(action, in_force.config, in_force.now)
    ):
        # No resend will settle it, and this worker knows that nothing went out.
        outcomes.fail_unsent(action, ending.code, ending.message, in_force)


def _conclude(lease: Lease, action: Action, ending: Ending, in_force: InForce) -> None:
    match ending:
        case Answer(outcome, source) if not _is_refused_resend(lease, ending):
            outcomes.accept(action, outcome, in_force, source=source)
        case Doubt(message):
            outcomes.leave_unknown(action, "no_answer", message, in_force)
        case _ if lease.is_resend:
            why = _summary(ending)[1]
            message = f"An earlier attempt may still land, and the resend did not settle it: {why}"
            outcomes.leave_unknown(action, "resend_refused", message, in_force)
        case Stop(code, message, final=True):
            outcomes.fail_unsent(action, code, message, in_force)
        case Stop(code, message, wait=wait):
            outcomes.release(action, code, message, in_force, wait)


def _is_refused_resend(lease: Lease, answer: Answer) -> bool:
    """The provider may be refusing because the first attempt has just landed."""
    return lease.is_resend and answer.source == "reply" and answer.outcome.status == "failed"


def _weigh_late_answer(lease: Lease, action: Action, answer: Answer, in_force: InForce) -> None:
    """A worker that lost its lease still heard from the provider."""
    outcome = answer.outcome
    record(
        "action.late_answer",
        actor=WORKER,
        action=action,
        detail={
            "attempt": lease.attempt.number,
            "outcome": outcome.status,
            "reference": outcome.reference[:255],
        },
    )
    if outcome.status == "failed":
        settles = _is_only_doubt(lease, action)
    else:
        # If the provider has given its word since, that is newer than this.
        settles = action.state in (State.UNKNOWN, State.EXECUTING) or (
            action.state == State.FAILED and (action.error or {}).get("code") != "provider_failed"
        )
    if settles:
        outcomes.accept(action, outcome, in_force, source=answer.source)
    elif action.done and action.state != outcome.status:
        # It disagrees with the record, so ask the provider afresh.
        change(action, due_at=in_force.now)


def _is_only_doubt(lease: Lease, action: Action) -> bool:
    """Whether the action is unknown on account of this attempt alone."""
    is_latest = action.attempt_count == lease.attempt.number
    return action.state == State.UNKNOWN and is_latest and not lease.is_resend


def _summary(ending: Ending) -> tuple[str, str]:
    match ending:
        case Answer(outcome):
            return outcome.status, provider_words(outcome.message)
        case Doubt(message):
            return Attempt.Outcome.UNKNOWN, message
        case Stop(message=message):
            return Attempt.Outcome.NOT_SENT, message
