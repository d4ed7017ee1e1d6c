"""An agent's own changes, in an order that never leaves one behind a cursor.

Ids are drawn before commit, so "after the last id" would skip a change that commits late. A change
gets its position from the first reader who sees it, and that is always past every earlier position.
"""

from collections.abc import Collection
from typing import NamedTuple

from django.db import connection, transaction
from django.db.models import Max, QuerySet

from approvals.models import Action
from approvals.models.threads import Change
from approvals.policy.menu import Caller, visible_actions
from approvals.runtime.clock import database_now


class Place(NamedTuple):
    """How far one reader has got. The scope is empty for a key, which reads all of them."""

    agent: str
    scope: str
    position: int


class Page(NamedTuple):
    changes: list[tuple[Change, Action]]
    position: int
    has_more: bool


def place_of(caller: Caller, position: int) -> Place:
    return Place(caller.agent.name, caller.customer or "", position)


def changes_after(caller: Caller, position: int, limit: int) -> Page:
    rows = Change.objects.filter(agent=caller.agent.name)
    rows = rows.filter(scope=caller.customer) if caller.customer else rows
    _give_positions(caller.agent.name, rows, limit + 1)
    found = list(rows.filter(position__gt=position).order_by("position")[: limit + 1])
    page = found[:limit]
    actions = visible_actions(caller).in_bulk({change.action_id for change in page})
    return Page(
        [(change, actions[change.action_id]) for change in page if change.action_id in actions],
        (page[-1].position or 0) if page else position,
        len(found) > limit,
    )


def with_news(places: Collection[Place]) -> list[Place]:
    """Those that have a change to read, in one query however many there are."""
    any_row = "EXISTS (SELECT FROM approvals_change c WHERE c.agent = p.agent AND {} AND {})"
    scopes = ("p.scope = ''", "c.scope = p.scope AND c.scope <> ''")
    unread = ("c.position IS NULL", "c.position > p.position")
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT * FROM unnest(%s::text[], %s::text[], %s::bigint[]) p (agent, scope, position)"
            f" WHERE {' OR '.join(any_row.format(a, b) for a in scopes for b in unread)}",
            [list(column) for column in zip(*places, strict=True)],
        )
        return [Place(*row) for row in cursor]


def _give_positions(agent: str, rows: QuerySet[Change], most: int) -> None:
    new = rows.filter(position=None).order_by("position", "id")
    if not new.exists():
        return
    with transaction.atomic():
        with connection.cursor() as cursor:
            # One reader at a time, so positions become visible in their order. No writer takes it.
            cursor.execute(
                "SET LOCAL idle_in_transaction_session_timeout = '10s';"
                "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))",
                [f"feed:{agent}"],
            )
        last = Change.objects.filter(agent=agent).aggregate(last=Max("position"))["last"] or 0
        # From the clock, so that a cursor from before a database restore hides nothing after it.
        first = max(last + 1, int(database_now().timestamp() * 1_000_000))
        changes = list(new[:most])
        for position, change in enumerate(changes, first):
            change.position = position
        Change.objects.bulk_update(changes, ["position"])
