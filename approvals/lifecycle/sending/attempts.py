"""One leased attempt, from the first look-up to its recorded end. No transaction spans a call."""

import logging
import time
from datetime import timedelta

from django.db import OperationalError, connection

from approvals.audit.sealing import ensure_sealed, sealed_among
from approvals.connectors.deadline import seconds_left, within
from approvals.connectors.protocol import Checked, NotSent, Refused, Unavailable, Uncertain
from approvals.lifecycle import pins
from approvals.lifecycle.context import SEND_MARGIN
from approvals.lifecycle.payload import call_for
from approvals.lifecycle.sending.dispatch import Stop, mark_sent
from approvals.lifecycle.sending.endings import Answer, Doubt, Ending, record_ending, record_endings
from approvals.lifecycle.sending.leases import Lease
from approvals.lifecycle.sending.pacing import wait_for_turn
from approvals.policy.withholding import ToolChanged
from approvals.providers import calling, replies
from approvals.providers.calling import provider, provider_words
from approvals.providers.gathering import variables_for
from approvals.runtime.together import Together
from approvals.values.errors import Busy
from approvals.values.redaction import excerpt

logger = logging.getLogger(__name__)

_SECONDS_TO_KEEP_AN_ANSWER = 15

_seal = Together(lambda event_ids: dict.fromkeys(sealed_among(event_ids)), ensure_sealed)
_record = Together[tuple[Lease, Ending], None](
    lambda ended: dict.fromkeys(record_endings(ended)), lambda one: record_ending(*one)
)


def carry_out(lease: Lease, *, together: bool = False) -> None:
    ending = _attempt(lease)
    # An answer is worth keeping through a restart of the database: it may be the only one.
    for _ in range(_SECONDS_TO_KEEP_AN_ANSWER):
        try:
            if together:
                return _record(lease.action.id, (lease, ending))
            return record_ending(lease, ending)
        except OperationalError:
            connection.close()
            time.sleep(1)
    return record_ending(lease, ending)


def hand_over(lease: Lease) -> Stop | None:
    """All of an attempt but its call, which the person who holds the lease then makes by hand."""
    prepared = _prepare(lease)
    ending = mark_sent(lease, prepared) if isinstance(prepared, Checked) else prepared
    if ending is None:
        return None
    record_ending(lease, ending)
    return ending if isinstance(ending, Stop) else Stop("already_done", "The provider has it.")


def _attempt(lease: Lease) -> Ending:
    prepared = _prepare(lease)
    if not isinstance(prepared, Checked):
        return prepared
    # The clock starts before the mark, so a worker that freezes after it and wakes when others
    # have moved on finds its time gone, and sends nothing.
    with within(lease.config.connectors[lease.action.connector].timeout + SEND_MARGIN):
        return mark_sent(lease, prepared) or _send(lease, prepared)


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
            _seal(lease.event_id, lease.event_id)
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
