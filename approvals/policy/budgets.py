"""Limits on rolling sums and counts. `rollups.budget_totals` says how much of each is used."""

import heapq
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime

from approvals.config.resolved import Budget, Config
from approvals.models import Action
from approvals.rollups.budget_totals import ACTIONS, used_by, used_by_each, used_by_the_biggest
from approvals.runtime.clock import database_now
from approvals.values.durations import in_words
from approvals.values.errors import Forbidden
from approvals.values.money import Money

CUSTOMERS_SHOWN = 5
_COLUMN = {"agent": "agent_id", "customer": "customer_id"}


@dataclass
class BudgetUse:
    budget: Budget
    # The agent or customer; empty for an overall budget.
    subject: str
    sums: dict[str, int] = field(default_factory=dict)
    count: int = 0


def budgets_for(config: Config, action: Action) -> list[Budget]:
    if action.undo_of_id and not action.irreversible:
        # The writes that a person needs to take back may be what used the budget up.
        return []
    return [
        budget
        for budget in config.budgets
        if (budget.tools is None or action.tool in budget.tools)
        and (budget.agents is None or action.agent_id in budget.agents)
        and (_is_summed(action, budget) or budget.max_count is not None)
    ]


def _is_summed(action: Action, budget: Budget) -> bool:
    """Money that comes in counts only for a budget that names its tool."""
    return bool(action.money) and not (action.incoming and budget.tools is None)


def subject_of(budget: Budget, action: Action) -> str | None:
    """Actions with no known customer share one budget."""
    return getattr(action, _COLUMN[budget.per]) if budget.per in _COLUMN else ""


def check_budgets(
    config: Config, action: Action, now: datetime, *, count_unsent: bool = True
) -> None:
    """Refuse an action that is not yet counted, unless it fits beside those that are."""
    budgets = budgets_for(config, action)
    # All are asked for before any is read, so that they share one round trip.
    asked = [used_by(subject_of(budget, action) or "", budget, now) for budget in budgets]
    for budget, totals in zip(budgets, asked, strict=True):
        used = {it.unit: it.used - (0 if count_unsent else it.unsent) for it in totals.rows}
        _check(budget, action, Counter(used))


def _check(budget: Budget, action: Action, used: Counter[str]) -> None:
    period = in_words(budget.window)
    if budget.max is not None and _is_summed(action, budget) and (money := action.money):
        most = budget.max.get(money.currency, 0)
        left = max(0, most - used[money.currency])
        if money.amount > left:
            rest = Money.of(left, money.currency)
            why = f"has {rest} left for these {period} ({left} in minor units)"
            if not most:
                why = f"allows no {money.currency}"
            elif money.amount > most:
                why += f", and never allows more than {Money.of(most, money.currency)}"
            raise _over(budget, why, may_free_up=money.amount <= most, left=left)
    if budget.max_count is not None and used[ACTIONS] >= budget.max_count:
        why = f"allows {budget.max_count} in {period}, and they are used"
        raise _over(budget, why if budget.max_count else "allows none", budget.max_count > 0)


def _over(budget: Budget, why: str, may_free_up: bool, **extra: int) -> Forbidden:
    advice = "Try later, or hand" if may_free_up else "Waiting will not help: hand"
    message = f"The budget “{budget.name}” {why}. {advice} the case to a person."
    return Forbidden("over_budget", message, budget=budget.name, **extra)


def usage(config: Config) -> list[BudgetUse]:
    """Overall and by agent, and for the few customers who are nearest their limit."""
    now = database_now()
    uses: list[BudgetUse] = []
    for budget in config.budgets:
        by_subject = {"": BudgetUse(budget, "")} if budget.per == "all" else {}
        if budget.per == "customer":
            totals = used_by_the_biggest(CUSTOMERS_SHOWN, budget, now)
        else:
            totals = used_by_each(budget, now)
        for total in totals:
            use = by_subject.setdefault(total.subject, BudgetUse(budget, total.subject))
            if total.unit == ACTIONS:
                use.count = total.used
            else:
                use.sums[total.unit] = total.used
        if budget.per == "customer":
            uses += heapq.nlargest(CUSTOMERS_SHOWN, by_subject.values(), key=_share_used)
        else:
            uses += by_subject.values()
    return uses


def _share_used(use: BudgetUse) -> float:
    budget = use.budget
    shares = [use.sums.get(code, 0) / most for code, most in (budget.max or {}).items() if most]
    return max([*shares, use.count / budget.max_count if budget.max_count else 0])
