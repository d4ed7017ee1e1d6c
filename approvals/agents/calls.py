"""The audit trail of agents' calls that change nothing: refusals, status checks and menus."""

import hashlib
import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from itertools import groupby
from typing import Any

from django.db import connection, transaction

from approvals.audit.record import record
from approvals.models import Action, Event
from approvals.models.calls import RefusedCalls, Shown
from approvals.policy.menu import Caller
from approvals.runtime.clock import database_now
from approvals.values.actors import Actor
from approvals.values.errors import Refusal
from approvals.values.redaction import excerpt, storable

MAX_KEPT_LENGTH = 8000
COUNTER = Actor("system", "api")
# A minute is closed once no count for it can still be on its way.
_CLOSED_AFTER = timedelta(minutes=1, seconds=5)


@contextmanager
def refusals_recorded(
    caller: Caller, operation: str, arguments: Any = None, *, tool: str = ""
) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        record_refused_call(caller, operation, refusal, tool=tool, arguments=arguments)
        raise


def record_refused_call(
    caller: Caller,
    operation: str,
    refusal: Refusal,
    *,
    tool: str = "",
    arguments: Any = None,
    action: Action | None = None,
    about: Action | None = None,
) -> Event:
    """`about` is a draft that was never stored: it says whose payment the call concerned."""
    return record(
        "call.refused",
        actor=caller.actor,
        action=action,
        agent=caller.agent.name,
        tool=tool,
        about=about,
        customer=caller.customer or "",
        detail={"operation": operation, "code": refusal.code, "status": refusal.status},
        personal={"message": refusal.message, "arguments": worth_keeping(arguments)},
    )


def worth_keeping(arguments: Any) -> Any:
    if isinstance(arguments, dict):
        # Short values first, so that a cut leaves the ids that say whom the call concerned.
        arguments = dict(sorted(arguments.items(), key=lambda item: len(str(item[1]))))
    text = json.dumps(arguments, ensure_ascii=False, default=str)
    return (
        storable(arguments)
        if len(text) <= MAX_KEPT_LENGTH
        else f"{excerpt(text, MAX_KEPT_LENGTH)}…"
    )


def record_status(caller: Caller, operation: str, actions: Sequence[Action]) -> None:
    """Record the actions that the agent has not yet seen as they stand now, if there are any."""
    # An action that the agent staged and nobody has touched was in the reply to that call.
    marks = {
        f"{action.id} {action.state} {action.updated_at.isoformat()}": action
        for action in actions
        if action.updated_at != action.created_at or action.staged_by_id
    }
    with _news(marks) as new:
        if news := [marks[mark] for mark in new]:
            record(
                "call.status",
                actor=caller.actor,
                action=news[0] if len(news) == 1 else None,
                agent=caller.agent.name,
                customer=caller.customer or "",
                detail={"operation": operation, "states": {a.id: a.state for a in news}},
            )


def record_menu(caller: Caller, config_version: int, tools: Collection[str]) -> None:
    names = sorted(tools)
    digest = hashlib.sha256(" ".join(names).encode()).hexdigest()
    with _news([f"{caller.agent.name} {config_version} {digest}"]) as new:
        if new:
            detail = {"config_version": config_version, "tools": names}
            record("call.menu", actor=caller.actor, agent=caller.agent.name, detail=detail)


@contextmanager
def _news(marks: Collection[str]) -> Iterator[list[str]]:
    """The marks that were never shown. They commit together with the event about them."""
    shown = set(Shown.objects.filter(mark__in=list(marks)).values_list("mark", flat=True))
    new = sorted(set(marks) - shown)
    if not new:
        yield []
        return
    with transaction.atomic():
        Shown.objects.bulk_create([Shown(mark) for mark in new], ignore_conflicts=True)
        yield new


def count_refused(code: str, agent: str = "") -> None:
    """Count a throttled or unauthenticated call towards its minute's one event."""
    with connection.cursor() as cursor:
        # Without waiting for the disk, so that a flood does not queue on this one row.
        cursor.execute(
            """
            INSERT INTO approvals_refusedcalls (minute, code, agent, count)
            VALUES (date_trunc('minute', clock_timestamp()), %s, %s, 1)
            ON CONFLICT (minute, code, agent)
            DO UPDATE SET count = approvals_refusedcalls.count + 1
            RETURNING set_config('synchronous_commit', 'off', true)
            """,
            [code, agent],
        )


def record_refused_counts() -> None:
    """Turn the counts of each closed minute into one event. Safe to run twice at once."""
    with transaction.atomic():
        closed = RefusedCalls.objects.filter(minute__lte=database_now() - _CLOSED_AFTER)
        rows = list(closed.select_for_update().order_by("minute", "code", "agent"))
        for minute, group in groupby(rows, key=lambda row: row.minute):
            counts = list(group)
            record(
                "call.counted",
                actor=COUNTER,
                detail={
                    "minute": minute.isoformat(),
                    "total": sum(row.count for row in counts),
                    "counts": [
                        {"code": row.code, "agent": row.agent, "count": row.count} for row in counts
                    ],
                },
            )
        RefusedCalls.objects.filter(pk__in=[row.pk for row in rows]).delete()
