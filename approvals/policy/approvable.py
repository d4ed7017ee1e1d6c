"""The rules of `authority.Panel` as a filter, to search a queue of any length in one query.

It only finds work for a person. The panel alone says whether an approval counts.
"""

from functools import reduce
from operator import or_

from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, Subquery, Sum, Value
from django.db.models.functions import Coalesce, Now
from django.db.models.lookups import LessThanOrEqual

from approvals.config.resolved import Config
from approvals.models import Agent, Approval, Role, User
from approvals.policy.authority import Amounts, limits_of
from approvals.policy.quorum import Quorum, teams_counted
from approvals.policy.seats import Seat, seats_of
from approvals.policy.usage import DAY, Usage, counted, involving
from approvals.policy.visibility import open_to
from approvals.values.states import OPEN, State


def approvable_by(person: User, config: Config) -> Q:
    """The pending actions that this person could approve now, for themself or as a deputy."""
    if not person.decides:
        return Q(pk__in=[])
    begun = _quorums_begun()
    from_any = reduce(or_, (_from_seat(seat, begun, config) for seat in seats_of(person)))
    return Q(state=State.PENDING) & from_any


def _from_seat(seat: Seat, begun: dict[str, Quorum], config: Config) -> Q:
    holder = seat.holder
    # Before any approval, there is room for a team's member, and for anyone if places are spare.
    has_room = Q(required_teams__overlap=holder.teams) | Q(
        required_teams__len__lt=F("approvals_needed")
    )
    full = [id for id, quorum in begun.items() if not quorum.has_room_for(holder.teams)]
    allowed = has_room & ~Q(pk__in=full) & open_to(holder, config)
    if not holder.has_role(Role.SENIOR):
        allowed &= ~Q(required_roles__contains=[Role.SENIOR])
    for person in seat.people:
        allowed &= ~_barred(person) & _within_limits(person, config)
    return allowed


def _quorums_begun() -> dict[str, Quorum]:
    """Of the actions that need teams and have some approvals. A batch's rows are not in a queue."""
    approvals = Approval.objects.filter(
        action__state=State.PENDING,
        action__with_batch=False,
        action__required_teams__len__gt=0,
        voided_at=None,
    ).select_related("person", "on_behalf_of", "action")
    columns = ("teams", "person__teams", "on_behalf_of__teams")
    begun: dict[str, Quorum] = {}
    for one in approvals.only(*columns, "action__approvals_needed", "action__required_teams"):
        so_far = begun.get(one.action_id) or Quorum.of(one.action)
        begun[one.action_id] = so_far.joined_by(teams_counted(one))
    return begun


def _barred(person: User) -> Q:
    approved = Approval.objects.filter(involving(person), voided_at=None, action=OuterRef("pk"))
    their_agents = Agent.objects.filter(
        Q(keys__issued_by=person) | Q(owner=person) | Q(opened_by__contains=[person.pk])
    )
    return (
        Q(Exists(approved))
        | Q(owner=person)
        | Q(requested_by=person)
        | Q(editors__contains=[person.pk])
        | Q(agent__in=their_agents.values("name"))
        | Q(undo_of__isnull=False, staged_by=person)
    )


def _within_limits(person: User, config: Config) -> Q:
    limits, within = limits_of(person, config), Q()
    if limits.per_action is not None:
        within &= _at_most(limits.per_action, F("amount") + _approved_on_target(person))
        within &= _at_most(
            limits.per_action, Coalesce("batch_total", 0, output_field=BigIntegerField())
        )
    if limits.per_day is not None:
        used = Usage([person], []).in_a_day
        left = {code: most - used(person, code) for code, most in limits.per_day.items()}
        within &= _at_most(left, F("amount"))
    return within


def _at_most(amounts: Amounts, amount: object) -> Q:
    fits = Q(amount=None)
    for currency, most in amounts.items():
        fits |= Q(LessThanOrEqual(amount, most), currency=currency)
    return fits


def _approved_on_target(person: User) -> Coalesce:
    approvals = counted(person).filter(
        Q(given_at__gt=Now() - DAY) | Q(action__state__in=OPEN),
        ~Q(action__target=""),
        action__connector=OuterRef("connector"),
        action__target=OuterRef("target"),
        action__currency=OuterRef("currency"),
    )
    total = approvals.values(all=Value(1)).annotate(total=Sum("action__amount")).values("total")
    return Coalesce(Subquery(total), 0, output_field=BigIntegerField())
