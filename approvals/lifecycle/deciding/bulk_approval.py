"""Why the rules keep an action out of a bulk approval."""

from approvals.config.resolved import Config
from approvals.lifecycle.context import verdict_now
from approvals.models import Action


def why_not_in_bulk(action: Action, config: Config) -> str:
    """Empty if the rules allow it. Warnings and the approver's authority are checked apart."""
    if action.bulk:
        return ""
    if action.batch_id:
        return "It is a row of a batch. Approve it with that batch, or on its own page."
    if action.confirm:
        return "A rule asks its approver to confirm it, which cannot be done in bulk."
    if asked := verdict_now(action, config).asked:
        if asked.bulk:
            return (
                "Bulk approval was allowed only after this was staged, and a waiting action keeps "
                "its stricter terms. Approve it on its own page."
            )
        applied = {rule["name"]: rule for rule in asked.rules}
        matched = [rule for rule in config.rules if rule.name in applied]
        for rule in matched:
            if rule.bulk is False:
                return f"The rule “{rule.name}” forbids approving it in bulk."
        for rule in matched:
            if rule.bulk and "error" in applied[rule.name]:
                return f"The rule “{rule.name}” allows bulk approval, but could not be evaluated."
    return "No rule allows approving it in bulk."
