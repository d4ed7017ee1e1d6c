"""Compares the sums that limits and Insights read with the rows that they were taken from."""

from approvals.audit.findings import Broken
from approvals.rollups.approver_totals import approver_totals_agree, sum_approvals_again
from approvals.rollups.budget_totals import forget_budget_totals, miscounted_budgets
from approvals.rollups.tallies import count_tallies_again, tallies_agree

_WILL_BE_MENDED = "They are now counted again."


def compare_rollups() -> None:
    """Call it inside a snapshot whose actions agree with the log."""
    changed = [f"the budget “{budget.name}”" for budget in miscounted_budgets()]
    if not approver_totals_agree():
        changed.append("approvers' daily limits")
    if not tallies_agree():
        changed.append("Insights")
    if changed:
        raise Broken(
            f"The totals of {' and of '.join(changed)} were changed: "
            f"they differ from their rows. {_WILL_BE_MENDED}"
        )


def mend_rollups(problem: str) -> None:
    """Only once the finding is in the log, since this removes the evidence."""
    if problem.endswith(_WILL_BE_MENDED):
        forget_budget_totals()
        sum_approvals_again()
        count_tallies_again()
