"""A thread's writes as one person may see them, for an action's page and for the queue."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from approvals.agents.transcripts import transcripts_of
from approvals.models import Action, User
from approvals.policy.duplicates import request_of
from approvals.policy.thread_order import IN_THREAD_ORDER, is_in_thread_order, writes_beside
from approvals.policy.visibility import visible_to
from approvals.values.states import OPEN, WAITING, State


@dataclass
class Thread:
    action: Action
    viewer: User

    @property
    def writes(self) -> QuerySet[Action]:
        if not is_in_thread_order(self.action):
            return Action.objects.none()
        return writes_beside(self.action).filter(self._visible)

    @cached_property
    def _visible(self) -> Q:
        return visible_to(self.viewer)

    @cached_property
    def states(self) -> dict[str, str]:
        """By id, in the order staged."""
        return dict(self.writes.values_list("id", "state"))

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {id: number for number, id in enumerate(self.states, 1)}

    @property
    def number(self) -> int | None:
        return self.numbers.get(self.action.id)

    @property
    def undecided_before(self) -> int:
        earlier = list(self.states.values())[: (self.number or 1) - 1]
        return sum(state in WAITING for state in earlier)

    @property
    def approved_behind(self) -> int:
        later = list(self.states.values())[self.number :] if self.number else []
        return later.count(State.APPROVED)

    @property
    def transcript_version(self) -> int:
        return transcripts_of(self.action).values_list("version", flat=True).first() or 0

    @property
    def version(self) -> dict[str, str]:
        """Changes whenever a write joins it or moves on."""
        return self.states


class Position(NamedTuple):
    number: int
    of: int


def positions_of(actions: Sequence[Action], viewer: User) -> dict[str, Position]:
    """For each open one that shares its thread with other writes: its place among them."""
    names = {it.thread for it in actions if it.is_open and is_in_thread_order(it)}
    if not names:
        return {}
    rows = Action.objects.filter(IN_THREAD_ORDER, visible_to(viewer), thread__in=names)
    columns = ("id", "state", "thread", "agent", "scope", "requested_by")
    threads: dict[tuple[Any, ...], dict[str, tuple[str, str]]] = defaultdict(dict)
    # A replacement comes later, and takes over its original's entry.
    for id, state, *whose in rows.order_by("created_at").values_list(*columns):
        threads[tuple(whose)][request_of(id)] = (id, state)
    return {
        id: Position(number, len(writes))
        for writes in threads.values()
        if len(writes) > 1
        for number, (id, state) in enumerate(writes.values(), 1)
        if state in OPEN
    }
