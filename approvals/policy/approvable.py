"""The rules of `authority.Panel` as a filter, to search a queue of any length in one query.

It only finds work for a person. The panel alone says whether an approval counts.
"""

from django.db.models import BigIntegerField, Exists, F, OuterRef, Q, Subquery, Sum
from django.db.models.functions import Coalesce, Now
from django.db.models.lookups import LessThanOrEqual

from approvals.config.resolved import Config
from approvals.models import Agent, Approval, Role, User
from approvals.policy.authority import DAY, Amounts, Panel, limits_of
from approvals.values.states import HOLDING, OPEN, State


def approvable_by(person: User, config: Config) -> Q:
    """The pending actions that this person could approve now."""
    if not person.decides:
        return Q(pk__in=[])
    approved = Approval.objects.filter(person=person, voided_at=None, action=OuterRef("pk"))
    their_agents = Agent.objects.filter(
        Q(keys__issued_by=person) | Q(owner=person) | Q(opened_by__contains=[person.pk])
    )
    barred = (
        Q(Exists(approved))
        | Q(owner=person)
        | Q(requested_by=person)
        | Q(agent__in=their_agents.values("name"))
        | Q(undo_of__isnull=False, staged_by=person)
    )
    if not person.has_role(Role.SENIOR):
        barred |= Q(required_roles__contains=[Role.SENIOR])
    return Q(state=State.PENDING) & ~barred & _within_limits(person, config)


def _within_limits(person: User, config: Config) -> Q:
    limits, within = limits_of(person, config), Q()
    if limits.per_action is not None:
        within &= _at_most(limits.per_action, F("amount") + _approved_on_target(person))
        within &= _at_most(
            limits.per_action, Coalesce("batch_total", 0, output_field=BigIntegerField())
        )
    if limits.per_day is not None:
        used = Panel([person], [], config).used_in_a_day
        left = {code: most - used(person, code) for code, most in limits.per_day.items()}
        within &= _at_most(left, F("amount"))
    return within


def _at_most(amounts: Amounts, counted: object) -> Q:
    fits = Q(amount=None)
    for currency, most in amounts.items():
        fits |= Q(LessThanOrEqual(counted, most), currency=currency)
    return fits


def _approved_on_target(person: User) -> Coalesce:
    approvals = Approval.objects.filter(
        Q(given_at__gt=Now() - DAY) | Q(action__state__in=OPEN),
        ~Q(action__target=""),
        person=person,
        voided_at=None,
        action__state__in=HOLDING,
        action__connector=OuterRef("connector"),
        action__target=OuterRef("target"),
        action__currency=OuterRef("currency"),
    )
    total = approvals.values("person").annotate(total=Sum("action__amount")).values("total")
    return Coalesce(Subquery(total), 0, output_field=BigIntegerField())
