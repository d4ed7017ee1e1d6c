"""Writes and transcripts of one sample thread."""

from itertools import count

from approvals.agents.transcripts import put_transcript
from approvals.lifecycle.asking.staging import stage
from approvals.values.ties import Ties
from tests.agents_api.clients import refund

THREAD = "ticket-881"
_keys = count()


def write(world, tool, arguments, *, thread=THREAD, caller=None, case="Why.", **ties):
    return stage(
        caller or world.caller,
        idempotency_key=f"in-thread-{next(_keys)}",
        tool=tool,
        arguments=arguments,
        case=case,
        ties=Ties(thread=thread, **ties),
    )[0]


def refund_in(world, amount=2550, currency="USD", payment=None, **options):
    payment = payment or world.payment(max(amount, 10000), currency)
    return write(world, "refund_payment", refund(payment, amount, currency), **options)


def tag_in(world, **options):
    arguments = {"transaction_id": world.payment(), "tag": "seen"}
    return write(world, "tag_transaction", arguments, **options)


def say(world, *turns):
    """Each turn is "role: text"."""
    pairs = (turn.split(": ", 1) for turn in turns)
    return put_transcript(world.caller, THREAD, [{"role": r, "text": t} for r, t in pairs])
