"""Budgets and approvers' limits, with how much of each is used."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.config.active import active
from approvals.config.named_agents import agent_warnings
from approvals.config.tables import RoleLimits
from approvals.models import Action, User
from approvals.models.people import DECIDING_ROLES, Role
from approvals.policy.authority import Panel, deciders
from approvals.policy.budgets import BudgetUse, usage
from approvals.policy.visibility import hidden_queues, may_work_on, visible_to
from approvals.values.durations import in_words
from approvals.values.money import Money
from console.access import EVERY_ROLE, person, roles

NEARLY_USED = 0.8


@dataclass(frozen=True)
class Gauge:
    """How much of a limit is used: minor units of a currency, or else a number of actions."""

    used: int
    most: int
    currency: str = ""

    @property
    def share(self) -> float:
        return min(1, self.used / self.most) if self.most else 1

    @property
    def tone(self) -> str:
        return "danger" if self.share == 1 else "warning" if self.share >= NEARLY_USED else ""

    @property
    def use(self) -> str:
        return f"{self._shown(self.used)} of {self._shown(self.most)}"

    @property
    def left(self) -> str:
        left = self.most - self.used
        if not left:
            return "Used up"
        return f"{self._shown(abs(left))} {'left' if left > 0 else 'over'}"

    def _shown(self, number: int) -> str:
        return str(Money.of(number, self.currency)) if self.currency else f"{number:,}"


@roles(*EVERY_ROLE)
@require_safe
def budgets(request: HttpRequest) -> HttpResponse:
    config = active()
    uses = _without_hidden_customers(usage(config), visible_to(person(request), config))
    shown = [
        {
            "budget": budget,
            "window": in_words(budget.window),
            "most": _amounts(budget.max),
            "uses": [(use.subject, _gauges(use)) for use in uses if use.budget is budget],
        }
        for budget in config.budgets
    ]
    context = {"budgets": shown, "advice": agent_warnings(config, ["budgets"])}
    return render(request, "controls/budgets.html", context)


@roles(*EVERY_ROLE)
@require_safe
def approvers(request: HttpRequest) -> HttpResponse:
    config = active()
    panel = Panel(deciders(), [], config)
    people = {someone: _standing(someone, panel) for someone in panel.people}
    hidden = hidden_queues(person(request), config)
    for someone in panel.people:
        if any(may_work_on(someone, queue, config) for queue in hidden):
            people[someone] |= {"fullest": None, "is_hidden": True}
    tables = {role: RoleLimits() for role in DECIDING_ROLES} | {
        Role(name): table for name, table in config.approver_limits.items()
    }
    context = {
        "mine": people.get(person(request)),
        "people": people,
        "roles": [
            (role, _amounts(table.per_action), _amounts(table.per_day))
            for role, table in tables.items()
        ],
    }
    return render(request, "controls/limits.html", context)


def _without_hidden_customers(uses: list[BudgetUse], visible: Q) -> list[BudgetUse]:
    """A customer's line would tell of their actions. Totals stay, since everyone shares them."""
    if not visible:
        return uses
    names = {use.subject for use in uses if use.budget.per == "customer"}
    theirs = Action.objects.filter(~visible, customer__in=names)
    hidden = set(theirs.values_list("customer", flat=True).distinct())
    return [use for use in uses if use.budget.per != "customer" or use.subject not in hidden]


def _gauges(use: BudgetUse) -> list[Gauge]:
    most = use.budget.max
    gauges = [] if use.budget.max_count is None else [Gauge(use.count, use.budget.max_count)]
    if most is not None:
        # A currency that was used and has since been taken off the list shows as over.
        codes = {**most, **use.sums}
        gauges += [Gauge(use.sums.get(code, 0), most.get(code, 0), code) for code in codes]
    return gauges


def _standing(someone: User, panel: Panel) -> dict[str, object]:
    limits = panel.limits[someone.pk]
    gauges = [
        Gauge(panel.used_in_a_day(someone, code), most, code)
        for code, most in (limits.per_day or {}).items()
    ]
    return {
        "per_action": _amounts(limits.per_action),
        "per_day": _amounts(limits.per_day),
        "gauges": gauges,
        "fullest": max((it for it in gauges if it.used), key=lambda it: it.share, default=None),
    }


def _amounts(limit: Mapping[str, int] | None) -> list[Money] | None:
    return None if limit is None else [Money.of(most, code) for code, most in limit.items()]
