"""Why the rules keep an action out of a bulk approval."""

from django.utils import timezone

from approvals.lifecycle.assessment import assess, siblings_of
from approvals.lifecycle.locks import Controls
from approvals.models import Action
from approvals.policy.config import Config


def why_not_in_bulk(action: Action, config: Config) -> str:
    """Empty if the rules allow it. Warnings and the approver's authority are checked apart."""
    if action.bulk:
        return ""
    if action.confirm:
        return "A rule asks its approver to confirm it, which cannot be done in bulk."
    if tool := config.tools.get(action.tool):
        now = timezone.now()
        siblings = siblings_of(action, tool, now)
        verdict = assess(action, tool, siblings, Controls(now, config, frozenset())).verdict
        if verdict.bulk:
            return (
                "Bulk approval was allowed only after this was staged, and a waiting action keeps "
                "its stricter terms. Approve it on its own page."
            )
        applied = {rule["name"]: rule for rule in verdict.rules}
        matched = [rule for rule in config.rules if rule.name in applied]
        for rule in matched:
            if rule.bulk is False:
                return f"The rule “{rule.name}” forbids approving it in bulk."
        for rule in matched:
            if rule.bulk and "error" in applied[rule.name]:
                return f"The rule “{rule.name}” allows bulk approval, but could not be evaluated."
    return "No rule allows approving it in bulk."
