"""How much of their limits people have used. An approval under cover uses up both people's."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Now

from approvals.models import Action, Approval, User
from approvals.rollups.approver_totals import paid_out_within
from approvals.values.states import HOLDING, OPEN

DAY = timedelta(hours=24)


def involving(*people: User) -> Q:
    """The approvals that these people gave, or that a deputy gave for them."""
    return Q(person__in=people) | Q(on_behalf_of__in=people)


def counted(*people: User) -> QuerySet[Approval]:
    return Approval.objects.filter(involving(*people), voided_at=None, action__state__in=HOLDING)


def in_the_day_up_to(approval: Approval, person: User, currency: str) -> int:
    return paid_out_within(DAY, [person.pk], up_to=approval)[person.pk, currency]


@dataclass
class Usage:
    people: Collection[User]
    actions: Sequence[Action]

    def in_a_day(self, person: User, currency: str) -> int:
        return self._by_day[person.pk, currency]

    def on_target(self, person: User, action: Action) -> int:
        return self._by_target[
            person.pk, action.customer_id, action.target, action.currency, action.incoming
        ]

    @cached_property
    def _by_day(self) -> Counter[tuple[int, str]]:
        return paid_out_within(DAY, (person.pk for person in self.people))

    @cached_property
    def _by_target(self) -> Counter[tuple[object, ...]]:
        """By customer and not by connector, since two connectors may lead to one provider."""
        approvals = counted(*self.people).filter(
            Q(given_at__gt=Now() - DAY) | Q(action__state__in=OPEN),
            action__target__in={action.target for action in self.actions if action.target},
        )
        return _sums(
            approvals, "action__customer", "action__target", "action__currency", "action__incoming"
        )


def _sums(approvals: QuerySet[Approval], *by: str) -> Counter[tuple[object, ...]]:
    rows = approvals.values_list("person_id", "on_behalf_of_id", *by)
    sums: Counter[tuple[object, ...]] = Counter()
    for giver, absent, *key, total in rows.annotate(total=Sum("action__amount", default=0)):
        for person in filter(None, (giver, absent)):
            sums[person, *key] += int(total)
    return sums
