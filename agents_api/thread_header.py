"""The header by which an application names the conversation, so that no model has to."""

from collections.abc import Iterable
from dataclasses import replace

from approvals.agents.calls import refusals_recorded
from approvals.policy.menu import Caller
from approvals.values.ties import checked_thread, invalid_field

THREAD_HEADER = "Secondkey-Thread"


def lines_in(headers: Iterable[tuple[bytes, bytes]]) -> list[bytes]:
    return [value for name, value in headers if name == THREAD_HEADER.lower().encode()]


def with_thread(caller: Caller, lines: list[bytes]) -> Caller:
    """A token's own thread wins."""
    if caller.thread or not lines:
        return caller
    with refusals_recorded(caller, "thread"):
        if len(set(lines)) > 1:
            raise invalid_field(THREAD_HEADER, "is given twice: send it once")
        return replace(caller, thread=checked_thread(lines[0].decode(errors="surrogateescape")))
