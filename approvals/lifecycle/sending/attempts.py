"""One leased attempt, from the first look-up to its recorded end. No transaction spans a call."""

import logging
import time
from dataclasses import dataclass
from datetime import timedelta

from django.db import OperationalError, connection

from approvals.audit.record import record
from approvals.audit.sealing import ensure_sealed
from approvals.connectors.deadline import seconds_left, within
from approvals.connectors.protocol import Checked, NotSent, Outcome, Refused, Unavailable, Uncertain
from approvals.lifecycle import locks, pins
from approvals.lifecycle.context import SEND_MARGIN, inside_window
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.payload import call_for
from approvals.lifecycle.sending import outcomes
from approvals.lifecycle.sending.dispatch import Stop, holds_lease, mark_sent
from approvals.lifecycle.sending.leases import Lease
from approvals.lifecycle.sending.pacing import wait_for_turn
from approvals.models import Action, Attempt
from approvals.models.statements import change
from approvals.models.trips import few_trips
from approvals.policy.withholding import ToolChanged
from approvals.providers import calling, replies
from approvals.providers.calling import provider, provider_words
from approvals.providers.gathering import variables_for
from approvals.values.actors import WORKER
from approvals.values.errors import Busy
from approvals.values.redaction import excerpt
from approvals.values.states import State

logger = logging.getLogger(__name__)

_SECONDS_TO_KEEP_AN_ANSWER = 15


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


def carry_out(lease: Lease) -> None:
    ending = _attempt(lease)
    # An answer is worth keeping through a restart of the database: it may be the only one.
    for _ in range(_SECONDS_TO_KEEP_AN_ANSWER):
        try:
            return _record(lease, ending)
        except OperationalError:
            connection.close()
            time.sleep(1)
    return _record(lease, ending)


def hand_over(lease: Lease) -> Stop | None:
    """All of an attempt but its call, which the person who holds the lease then makes by hand."""
    prepared = _prepare(lease)
    ending = mark_sent(lease, prepared) if isinstance(prepared, Checked) else prepared
    if ending is None:
        return None
    _record(lease, ending)
    return ending if isinstance(ending, Stop) else Stop("already_done", "The provider has it.")


def _attempt(lease: Lease) -> Ending:
    prepared = _prepare(lease)
    if not isinstance(prepared, Checked):
        return prepared
    # The clock starts before the mark, so a worker that freezes after it and wakes when others
    # have moved on finds its time gone, and sends nothing.
    with within(lease.config.connectors[lease.action.connector].timeout + SEND_MARGIN):
        return mark_sent(lease, prepared) or _send(lease, prepared)


def _record(lease: Lease, ending: Ending) -> None:
    with few_trips():
        in_force, action = locks.begin_change_of(lease.action.id)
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


def _prepare(lease: Lease) -> Checked | Answer | Stop:
    action, config = lease.action, lease.config
    tool, call = config.tools[action.tool], call_for(action, config)
    # Before the reads, which count against the provider's rate limit too.
    if not wait_for_turn(action.connector, config.connectors[action.connector].sends_per_second):
        return Stop("throttled", "It waits its turn at the provider.", wait=timedelta(seconds=1))
    try:
        # First, since our own write would fail the check of the facts.
        if action.irreversible:
            with provider(config, action.connector) as connector:
                if found := connector.lookup(call):
                    return Answer(found, "lookup")
        pins.confirm(config, tool, action.connector)
        checked = calling.check(config, action.connector, tool, call, action.facts)
        if checked.done:
            return Stop("already_done", "The provider's records show it as done.", final=True)
        balance = tool.hook.balance(checked.facts)
        if any(write.action_id == action.id for write in (balance and balance.taken) or ()):
            return Stop("provider_unavailable", "The provider lists it but cannot yet look it up.")
        if action.irreversible:
            ensure_sealed(lease.event_id)
    except Refused as refusal:
        return Stop(excerpt(refusal.code, 64), provider_words(refusal), final=True)
    except Unavailable as error:
        return Stop(
            "provider_unavailable",
            f"No usable answer from {action.connector}: {provider_words(error)}",
        )
    except Busy as busy:
        return Stop(busy.code, busy.message)
    except ToolChanged as changed:
        # The next verdict holds it up.
        return Stop(changed.code, "The tool has changed at its upstream.", wait=timedelta())
    return checked


def _send(lease: Lease, checked: Checked) -> Ending:
    action, config = lease.action, lease.config
    tool, call = config.tools[action.tool], call_for(action, config)
    variables = variables_for(
        tool, action.arguments, checked.facts, action.customer_id, action.thread
    )
    try:
        with provider(config, action.connector) as connector:
            try:
                seconds_left()
            except TimeoutError:
                return Stop("lease_lapsed", "The worker took too long and sent nothing.")
            return Answer(replies.execute(connector, tool, call, variables), "reply")
    except NotSent as error:
        wait = (
            timedelta(seconds=min(max(error.retry_after, 1), 3600)) if error.retry_after else None
        )
        return Stop("not_sent", provider_words(error), wait=wait)
    except Busy as busy:
        return Stop(busy.code, busy.message)
    except Uncertain as error:
        return Doubt(provider_words(error))
    except Exception as error:
        logger.exception("The connector broke while sending %s", lease.action.id)
        return Doubt(f"The connector broke while sending: {type(error).__name__}")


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
