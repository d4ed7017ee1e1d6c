"""In whose right a person decides: their own, or that of someone whom they cover."""

from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from django.utils import timezone

from approvals.models import Approval, User
from approvals.models.cover import Cover, running_at


class Seat(NamedTuple):
    """The role and the teams are the holder's. Every bar and limit of either person applies."""

    person: User
    absent: User | None = None

    @classmethod
    def of(cls, approval: Approval) -> "Seat":
        return cls(approval.person, approval.on_behalf_of)

    @property
    def holder(self) -> User:
        return self.absent or self.person

    @property
    def people(self) -> list[User]:
        return [self.person, self.absent] if self.absent else [self.person]

    @property
    def detail(self) -> dict[str, str]:
        """For an event, so that the record names both."""
        return {"on_behalf_of": self.absent.username} if self.absent else {}

    def __str__(self) -> str:
        return f"{self.person} for {self.absent}" if self.absent else str(self.person)


def seats_of(person: User) -> list[Seat]:
    return seats_by_person([person])[person.pk]


def seats_by_person(people: Iterable[User], now: datetime | None = None) -> dict[int, list[Seat]]:
    """Each one's own seat comes first. Cover is never passed on, so this is one step."""
    now, seats, deputies = now or timezone.now(), dict[int, list[Seat]](), {}
    for person in people:
        seats[person.pk] = [Seat(person)]
        if person.decides and person.deputy_until and person.deputy_until > now:
            deputies[person.pk] = person
    if not deputies:
        return seats
    covers = Cover.objects.filter(running_at(now), deputy__in=deputies)
    for cover in covers.select_related("absent").order_by("id"):
        if cover.absent.decides:
            seats[cover.deputy_id].append(Seat(deputies[cover.deputy_id], cover.absent))
    return seats
