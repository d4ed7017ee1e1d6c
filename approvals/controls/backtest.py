"""Replay past actions, in the order they were staged, under another configuration."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import count

from django.db.models import Q

from approvals.audit.snapshot import CHUNK, batches
from approvals.config.resolved import Budget, Config
from approvals.controls.check_backtest import CheckBacktest, CheckReplay
from approvals.models import Action
from approvals.policy.budgets import budgets_for, subject_of
from approvals.policy.rules import evaluate, subject_for
from approvals.policy.tally import MAX_EXAMPLES, Tally
from approvals.policy.usage import DAY
from approvals.tools.definition import Tool
from approvals.values.states import State


@dataclass
class Backtest:
    replayed: Tally
    denied: Tally
    more_approvers: Tally
    fewer_approvers: Tally
    unreviewed_though_rejected: Tally
    checks: list[CheckReplay]
    # Rejections that no check would have flagged. Empty for a configuration with no checks.
    uncaught: Tally


class _Rolling:
    """Sums and counts of what was open or lately paid, at a moment that only moves forward."""

    def __init__(self) -> None:
        self.sums: Counter[tuple[Hashable, str]] = Counter()
        self.counts: defaultdict[Hashable, int] = defaultdict(int)
        self._leaving: list[tuple[datetime, int, Hashable, str, int]] = []
        self._order = count()

    def move_to(self, moment: datetime) -> None:
        while self._leaving and self._leaving[0][0] <= moment:
            *_, key, currency, amount = heapq.heappop(self._leaving)
            self.sums[key, currency] -= amount
            self.counts[key] -= 1
            if not self.counts[key]:
                del self.counts[key], self.sums[key, currency]

    def add(self, key: Hashable, action: Action, window: timedelta) -> None:
        amount = action.amount or 0
        self.sums[key, action.currency] += amount
        self.counts[key] += 1
        if action.finished_at:
            leaves = action.finished_at + (window * (action.state == State.SUCCEEDED))
            heapq.heappush(self._leaving, (leaves, next(self._order), key, action.currency, amount))


def backtest(
    config: Config,
    since: datetime | None = None,
    *,
    max_examples: int | None = MAX_EXAMPLES,
    among: Q | None = None,
) -> Backtest:
    """An amended action counts once, at the amount it was lowered to."""
    past = Action.objects.exclude(state=State.SUPERSEDED).select_related("personal")
    if among:
        past = past.filter(among)
    if since:
        past = past.filter(created_at__gte=since)
    checking, rolling = CheckBacktest(config, max_examples), _Rolling()
    result = Backtest(
        replayed=Tally(),
        denied=Tally(max_examples),
        more_approvers=Tally(max_examples),
        fewer_approvers=Tally(max_examples),
        unreviewed_though_rejected=Tally(max_examples),
        checks=list(checking.checks.values()),
        uncaught=checking.uncaught,
    )
    for actions in batches(past.order_by("created_at", "id").iterator(chunk_size=CHUNK)):
        decisions = checking.decisions_on(actions)
        for action in actions:
            rolling.move_to(action.created_at)
            result.replayed.add(action)
            tool = config.tools.get(action.tool)
            if tool is None or not tool.is_write:
                result.denied.add(action, f"{action.tool} is not listed")
                continue
            if decision := decisions.get(action.id):
                checking.add(action, tool, _total(action, rolling), decision)
            _replay(action, tool, config, rolling, result)
    return result


def _target(action: Action) -> Hashable:
    return action.tool, action.connector, action.target or action.id


def _total(action: Action, rolling: _Rolling) -> int | None:
    if action.amount is None:
        return None
    return action.amount + rolling.sums[_target(action), action.currency]


def _replay(
    action: Action, tool: Tool, config: Config, rolling: _Rolling, result: Backtest
) -> None:
    total = _total(action, rolling)
    action.facts = action.staged_facts
    asked = evaluate(config, subject_for(action, tool, action.warnings, total, action.created_at))
    if asked.denial:
        result.denied.add(action, f"rule “{asked.denial.rule}”")
        return
    budgets = {(b.name, subject_of(b, action)): b for b in budgets_for(config, action)}
    for key, budget in budgets.items():
        if not _fits(action, budget, key, rolling):
            result.denied.add(action, f"budget “{budget.name}”")
            return
    rolling.add(_target(action), action, DAY)
    for key, budget in budgets.items():
        rolling.add(key, action, budget.window)
    if asked.approvals > action.approvals_needed:
        matched = {rule["name"] for rule in asked.rules}
        asking = [
            f"rule “{rule.name}”"
            for rule in config.rules
            if rule.name in matched and (rule.approvals or 1) == asked.approvals
        ]
        result.more_approvers.add(action, *asking)
    elif asked.approvals < action.approvals_needed:
        result.fewer_approvers.add(action)
        if asked.approvals == 0 and action.state == State.REJECTED:
            result.unreviewed_though_rejected.add(action)


def _fits(action: Action, budget: Budget, key: Hashable, rolling: _Rolling) -> bool:
    if budget.max_count is not None and rolling.counts[key] >= budget.max_count:
        return False
    if budget.max is None or action.amount is None:
        return True
    return rolling.sums[key, action.currency] + action.amount <= budget.max.get(action.currency, 0)
