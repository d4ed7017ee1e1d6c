"""The checks that every new action passes under its locks: staged, amended or an undo."""

from dataclasses import dataclass

from approvals.errors import Forbidden
from approvals.lifecycle import locks
from approvals.lifecycle.assessment import assess, siblings_of, tightened
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.reservations import check_refund
from approvals.models import Action
from approvals.policy.budgets import budgets_for, check_budget, subject_of
from approvals.states import WAITING
from approvals.tools.definition import Tool


@dataclass(frozen=True)
class Admission:
    # What was left of the payment before this refund.
    refundable: int | None
    has_waiting_siblings: bool


def lock_budgets(action: Action, controls: Controls) -> None:
    locks.take(
        f"budget:{budget.name}:{subject_of(budget, action)}"
        for budget in budgets_for(controls.config, action)
    )


def admit(action: Action, tool: Tool, controls: Controls) -> Admission:
    """Refuse a draft, or fill in what policy asks of it."""
    action.created_at = action.facts_at = controls.now
    action.config_id = controls.config.number
    action.owner_id = action.agent.owner_id
    siblings = siblings_of(action, tool, controls.now)
    left = check_refund(action, action.facts, siblings) if tool.reserves else None
    assessment = assess(action, tool, siblings, controls)
    if denial := assessment.verdict.denial:
        raise Forbidden(denial.code, denial.message)
    for budget in budgets_for(controls.config, action):
        check_budget(budget, action, controls.now)
    action.warnings = assessment.warnings
    for name, value in tightened(action, assessment.verdict).items():
        setattr(action, name, value)
    return Admission(left, any(other.state in WAITING for other in siblings))
