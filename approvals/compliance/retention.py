"""Erases personal parts once `[retention]` says that they are due."""

import json
from collections import Counter
from collections.abc import Callable, Iterator
from datetime import datetime
from typing import Any

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.audit.record import record
from approvals.audit.subjects import among
from approvals.audit.transcript_versions import STORED
from approvals.compliance import legal_holds
from approvals.compliance.held_batches import due_rows, emptied_batches
from approvals.compliance.removal import lock_removals, remove
from approvals.config.active import active
from approvals.models import Action, Event
from approvals.models.batches import Batch, BatchRow
from approvals.models.threads import Transcript
from approvals.policy.duplicates import request_of
from approvals.runtime.clock import database_now
from approvals.values.actors import Actor
from approvals.values.errors import Conflict
from approvals.values.states import DONE, OPEN

# Few enough that a hold or an erasure never waits long for its turn.
ROWS_IN_A_TRANSACTION = 200
# Events of no action that are about customers. Those about staff are never erased.
_LOOSE = Q(action_id="") & (Q(type__startswith="call.") | Q(type__startswith="reconciliation."))


def erase_due(*, by: Actor) -> Counter[str]:
    """How many `actions`, `transcripts`, `events` and `batch_rows` lost their personal parts."""
    config = active()
    if config.retention.personal is None:
        raise Conflict("no_retention", "The configuration has no [retention], so nothing is due.")
    run = _Run(database_now() - config.retention.personal, config.number, by)
    run.in_batches(due_actions(run.cutoff), run.erase_actions)
    run.in_batches(due_transcripts(run.cutoff), run.erase_transcripts)
    run.in_batches(due_events(run.cutoff), run.erase_events)
    run.in_batches(due_rows(run.cutoff), run.erase_batch_rows)
    run.in_batches(emptied_batches().filter(finished_at__lt=run.cutoff), run.erase_batches)
    detail = {"before": run.cutoff.isoformat(), **dict.fromkeys(("actions", "events"), 0)}
    record("retention.ran", actor=by, detail=detail | run.erased)
    return run.erased


def due_actions(cutoff: datetime) -> QuerySet[Action]:
    # An event can bring a new part after the action was erased, such as a late failure's message.
    with_a_part = Event.objects.filter(personal__isnull=False, at__lt=cutoff).exclude(action_id="")
    return Action.objects.filter(
        state__in=DONE, finished_at__lt=cutoff, id__in=with_a_part.values("action_id")
    ).filter(due_at=None)


def due_transcripts(cutoff: datetime) -> QuerySet[Transcript]:
    """An erased action has lost its thread, so a transcript goes with the last of its actions."""
    same = {name: OuterRef(name) for name in ("thread", "agent", "scope")}
    in_thread = Action.objects.filter(**same).exclude(thread="")
    return Transcript.objects.filter(~Exists(in_thread), updated_at__lt=cutoff)


def due_events(cutoff: datetime) -> QuerySet[Event]:
    """A read stays while a reviewer may still weigh it."""
    still_open = Action.objects.filter(state__in=OPEN)
    return (
        Event.objects.filter(_LOOSE, personal__isnull=False, at__lt=cutoff)
        .exclude(target__in=still_open.exclude(target="").values("target"))
        .exclude(customer__in=still_open.exclude(customer=None).values("customer"))
    )


class _Run:
    def __init__(self, cutoff: datetime, config_version: int, by: Actor) -> None:
        self.cutoff, self.config_version, self.by = cutoff, config_version, by
        self.erased: Counter[str] = Counter()
        self._hold_ids: list[int] = []
        self._held = legal_holds.Held()
        self._live_requests = set(_requests_going_on(cutoff))

    def in_batches(self, due: QuerySet[Any], erase: Callable[[QuerySet[Any]], None]) -> None:
        rest = due.order_by("pk")
        while ids := list(rest.values_list("pk", flat=True)[:ROWS_IN_A_TRANSACTION]):
            with transaction.atomic():
                lock_removals()
                if active().number != self.config_version:
                    raise Conflict("config_changed", "The configuration changed. Run it again.")
                self._learn_of_holds()
                erase(due.filter(pk__in=ids))
            rest = due.order_by("pk").filter(pk__gt=ids[-1])

    def erase_actions(self, due: QuerySet[Action]) -> None:
        # One that somebody is working on just now waits for the next run.
        locked = list(due.select_for_update(skip_locked=True))
        being_undone = Action.objects.filter(undo_of__in=locked, state__in=OPEN)
        needed = self._held.actions | set(being_undone.values_list("undo_of", flat=True))
        actions = [
            action
            for action in locked
            if action.id not in needed and request_of(action.id) not in self._live_requests
        ]
        events = Event.objects.filter(among("action_id", [action.id for action in actions]))
        self._remove(events, actions, [])

    def erase_transcripts(self, due: QuerySet[Transcript]) -> None:
        locked = due.select_for_update(skip_locked=True).values_list("id", flat=True)
        ids = sorted(set(locked) - self._held.transcripts)
        self._remove(Event.objects.filter(among("target", ids), type=STORED), [], ids)

    def erase_events(self, due: QuerySet[Event]) -> None:
        ids = set(due.values_list("id", flat=True)) - self._held.events
        self._remove(Event.objects.filter(id__in=ids), [], [])

    def erase_batch_rows(self, due: QuerySet[BatchRow]) -> None:
        if ids := set(due.values_list("id", flat=True)) - self._held.batch_rows:
            event = self._record({"batch_rows": len(ids)}, [])
            remove([], {}, [], after=event, by=self.by, batch_rows=ids)

    def erase_batches(self, due: QuerySet[Batch]) -> None:
        """Those that had no row of their own to go with, since every key had been used."""
        if count := due.update(personal={}):
            self._record({"batches": count}, [])

    def _learn_of_holds(self) -> None:
        holds = list(legal_holds.in_force().select_related("action"))
        if (ids := [hold.pk for hold in holds]) != self._hold_ids:
            self._hold_ids, self._held = ids, legal_holds.kept_by(holds)

    def _remove(
        self, events: QuerySet[Event], actions: list[Action], transcripts: list[str]
    ) -> None:
        rows = events.filter(personal__isnull=False).values_list("id", "canonical")
        parts = {id: json.loads(canonical)["personal_digest"] for id, canonical in rows}
        if not (parts or actions or transcripts):
            return
        counts = {"actions": len(actions), "transcripts": len(transcripts), "events": len(parts)}
        remove(actions, parts, transcripts, after=self._record(counts, actions), by=self.by)

    def _record(self, counts: dict[str, int], actions: list[Action]) -> Event:
        detail = {
            **dict.fromkeys(("actions", "transcripts", "events"), 0),
            **counts,
            "action_ids": [action.id for action in actions],
            "config_version": self.config_version,
        }
        self.erased.update(counts)
        return record("retention.erased", actor=self.by, detail=detail)


def _requests_going_on(cutoff: datetime) -> Iterator[str]:
    """An amendment shows its original's notes and questions, so they go together."""
    amendments = Action.objects.exclude(amends=None).exclude(finished_at__lt=cutoff)
    return map(request_of, amendments.values_list("id", flat=True).iterator())
