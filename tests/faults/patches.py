"""`python -m tests.faults.patches NAME ARGUMENTS` is `secondkey ARGUMENTS`, altered from outside.

The product has no switch for any of this. A patch whose target is gone fails at once.
"""

import secrets
import signal
import sys
from dataclasses import replace
from pkgutil import resolve_name

import django

from console import cli


def around(target):
    """Replace a function, in every module that has imported it. The new one is given the old."""

    def apply(replacement):
        owner, _, name = target.rpartition(".")
        original = getattr(resolve_name(owner), name)
        modules = [module for key, module in sys.modules.items() if key.startswith("approvals.")]
        for holder in [resolve_name(owner), *modules]:
            if vars(holder).get(name) is original:
                setattr(holder, name, lambda *args, **more: replacement(original, *args, **more))

    return apply


def window():
    """An uncertain write is sent again whether or not the provider still knows its key."""
    around("approvals.lifecycle.context.inside_window")(lambda *_: True)


def provider_key():
    """Each attempt reaches Stripe or the OpenAPI service under a new idempotency key."""

    @around("approvals.connectors.transport.Transport.request")
    def _(request, transport, method, url, headers, body):
        if "/v1/refunds" in url:
            headers = {**headers, "Idempotency-Key": secrets.token_hex()}
        return request(transport, method, url, headers, body)

    @around("approvals.connectors.openapi.request._fitted")
    def _(_, key, wanted):
        return f"{key}:{secrets.token_hex(4)}"


def one_call():
    """A write to an MCP server that got no answer is sent again."""

    @around("approvals.connectors.mcp.connector.McpConnector.execute")
    def _(execute, *arguments):
        try:
            return execute(*arguments)
        except resolve_name("approvals.connectors.protocol.Uncertain"):
            return execute(*arguments)


def unknown():
    """A write that got no answer is taken to have failed."""

    @around("approvals.lifecycle.sending.outcomes.leave_unknown")
    def _(_, *arguments):
        resolve_name("approvals.lifecycle.sending.outcomes.fail_unsent")(*arguments)


def agent_key():
    """An agent's retry is not matched to its first request."""
    around("approvals.lifecycle.payload.key_digest")(lambda *_: secrets.token_hex(32))


def reservation():
    """A refund is checked against the provider's list, but not against other open refunds."""

    @around("approvals.policy.reservations.check_room")
    def _(check_room, *arguments):
        return check_room(*arguments[:-1], [])


def second_approver():
    """One approval is enough, whatever the rules say."""

    @around("approvals.policy.rules.evaluate")
    def _(evaluate, *arguments):
        return replace(evaluate(*arguments), approvals=1)


def after():
    """An action is sent whatever has become of the one that it was staged after."""
    around("approvals.lifecycle.predecessors.predecessor_of")(lambda *_: None)


def batch_total():
    """The rules see each row of a batch alone, and not the batch's total."""

    @around("approvals.policy.rules.evaluate")
    def _(evaluate, config, subject):
        return evaluate(config, replace(subject, batch_total=0))


def sweeper():
    """Nobody looks for due work in the database, so only Redis's messages start any."""
    around("approvals.lifecycle.sending.sweeper.sweep")(lambda _: None)
    around("approvals.lifecycle.sending.execution._next_due")(lambda *_: None)


def trail():
    """The record of a call is written once it has returned, not before it goes out."""
    held_back = {}

    @around("approvals.audit.record.record")
    def _(record, type, **fields):
        if type == "action.sent":
            held_back[fields["action"].id] = lambda: record(type, **fields)
            return None
        return record(type, **fields)

    @around("approvals.lifecycle.sending.attempts._send")
    def _(send, lease, checked):
        ending = send(lease, checked)
        held_back.pop(lease.action.id)()
        return ending


def freeze_before_the_call():
    @around("approvals.lifecycle.sending.dispatch.mark_sent")
    def _(mark_sent, *arguments):
        stop = mark_sent(*arguments)
        signal.raise_signal(signal.SIGSTOP)
        return stop


def freeze_holding_locks():
    @around("approvals.lifecycle.sending.dispatch._facts_forbid")
    def _(facts_forbid, *arguments):
        signal.raise_signal(signal.SIGSTOP)
        return facts_forbid(*arguments)


def _by_name(*patches):
    return {patch.__name__.replace("_", "-"): patch for patch in patches}


SAFEGUARDS = _by_name(
    *(window, provider_key, one_call, unknown, agent_key, reservation, second_approver),
    *(after, batch_total, sweeper, trail),
)
# Moments too short for a signal from outside to hit.
TRAPS = _by_name(freeze_before_the_call, freeze_holding_locks)

if __name__ == "__main__":
    cli.collect_garbage_less_often()
    django.setup()
    (SAFEGUARDS | TRAPS)[sys.argv.pop(1)]()
    cli.main()
