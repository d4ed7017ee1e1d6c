"""The checks that every new action passes under its locks: staged, amended or an undo."""

from dataclasses import dataclass

from approvals.config.resolved import Config
from approvals.lifecycle.context import context_of
from approvals.lifecycle.holders import holders_beside
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.predecessors import keep_ties
from approvals.lifecycle.verdict import Remedy, judge
from approvals.models import Action
from approvals.policy.available import available_by, held_by, require_available
from approvals.policy.budgets import budgets_for, check_budgets, subject_of
from approvals.policy.reservations import check_room
from approvals.tools.definition import Tool
from approvals.values.errors import Forbidden
from approvals.values.states import WAITING


@dataclass(frozen=True)
class Admission:
    # What its target had left to give, in minor units, if the tool reserves.
    left: int | None
    has_waiting_siblings: bool


def budget_locks(config: Config, *actions: Action) -> list[str]:
    """In the order to take them."""
    return sorted(
        {
            f"budget:{budget.name}:{subject_of(budget, action)}"
            for action in actions
            for budget in budgets_for(config, action)
        }
    )


def admit(action: Action, tool: Tool, in_force: InForce) -> Admission:
    """Refuse a draft, or fill in what policy asks of it."""
    read_at = action.facts_at or in_force.now
    action.created_at = action.facts_at = in_force.now
    action.config_id = in_force.config.number
    action.owner_id = action.agent.owner_id
    keep_ties(action)
    context, hook = context_of(action, in_force), tool.hook
    balance = hook.balance(action.facts)
    left = check_room(action, hook, balance, context.siblings) if balance else None
    if tool.money and tool.money.available:
        held = held_by(holders_beside(action, tool, in_force.config, read_at))
        figure = available_by(action, tool, action.facts, in_force.now)
        require_available(action, tool, left := max(0, figure - held))
    verdict = judge(action, context)
    if verdict.obstacle and verdict.remedy == Remedy.CANCEL:
        raise Forbidden(verdict.obstacle.code, verdict.obstacle.message)
    check_budgets(in_force.config, action, in_force.now)
    vars(action).update(verdict.changes)
    return Admission(left, any(other.state in WAITING for other in context.siblings))
