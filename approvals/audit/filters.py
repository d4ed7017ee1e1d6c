"""The one set of filters behind the explorer and every export."""

from collections.abc import Iterator
from functools import reduce
from operator import and_

from django.db import connection
from django.db.models import Exists, OuterRef, Q, QuerySet
from pydantic import AwareDatetime, BaseModel

from approvals.audit.subjects import Subject, among
from approvals.models import Action, Event, User
from approvals.models.batches import BatchRow

# Hops from one type to the next in the index, so its cost does not grow with the log.
_TYPES = """
    WITH RECURSIVE types (type) AS (
        SELECT min(type) FROM approvals_event
        UNION ALL
        SELECT (SELECT min(type) FROM approvals_event WHERE type > types.type)
        FROM types WHERE type IS NOT NULL
    )
    SELECT type FROM types WHERE type IS NOT NULL
"""


def event_types() -> list[str]:
    with connection.cursor() as cursor:
        cursor.execute(_TYPES)
        return sorted(type for (type,) in cursor.fetchall())


class Filters(BaseModel, frozen=True, str_strip_whitespace=True):
    since: AwareDatetime | None = None
    # Not included.
    before: AwareDatetime | None = None
    actor: str = ""
    agent: str = ""
    tool: str = ""
    # One type, such as "action.sent", or a family, such as "action".
    type: str = ""
    # An action's id, or a batch's for all of its rows.
    action: str = ""
    payment: str = ""
    customer: str = ""

    def stated(self) -> dict[str, str]:
        return self.model_dump(mode="json", exclude_defaults=True)

    def events(self) -> QuerySet[Event]:
        return Event.objects.filter(self.event_condition())

    def event_condition(self) -> Q:
        shared = self._shared(time="at", agent="agent") & self._events_of_action()
        return reduce(
            and_, (each.events() for each in self._subjects()), shared & self._who_and_what()
        )

    def actions(self) -> QuerySet[Action]:
        """Those staged in the period. An actor or a type selects the actions with such an event."""
        actions = Action.objects.filter(
            self._shared(time="created_at", agent="agent_id"),
            Q(**{"batch" if self._is_of_a_batch else "id": self.action}) if self.action else Q(),
            *(each.actions() for each in self._subjects()),
        )
        if condition := self._who_and_what():
            return actions.filter(Exists(Event.objects.filter(condition, action_id=OuterRef("id"))))
        return actions

    def _subjects(self) -> Iterator[Subject]:
        if self.payment:
            yield Subject.of_payment(self.payment)
        if self.customer:
            yield Subject.of_customer(self.customer)

    @property
    def _is_of_a_batch(self) -> bool:
        return self.action.startswith("bat_")

    def _events_of_action(self) -> Q:
        if not self._is_of_a_batch:
            return Q(action_id=self.action) if self.action else Q()
        actions = Action.objects.filter(batch=self.action).values_list("id", flat=True)
        refused = BatchRow.objects.filter(batch=self.action, refusal_event__isnull=False)
        return (
            Q(target=self.action, type__startswith="batch.")
            | among("action_id", list(actions))
            | Q(id__in=list(refused.values_list("refusal_event", flat=True)))
        )

    def _shared(self, *, time: str, agent: str) -> Q:
        wanted = {f"{time}__gte": self.since, f"{time}__lt": self.before}
        condition = Q(**{column: value for column, value in wanted.items() if value})
        for column, name in ((agent, self.agent), ("tool", self.tool)):
            if name:
                condition &= _one_of(column, {name, name.lower()})
        return condition

    def _who_and_what(self) -> Q:
        condition = Q()
        if self.actor:
            person = User.objects.filter(username__iexact=self.actor).first()
            condition &= _one_of(
                "actor", {person.username} if person else {self.actor, self.actor.lower()}
            )
        if type := self.type.lower():
            family = [] if "." in type else [t for t in event_types() if t.startswith(f"{type}.")]
            condition &= _one_of("type", set(family or [type]))
        return condition


def _one_of(column: str, values: set[str]) -> Q:
    return Q(**{f"{column}__in": sorted(values)})
