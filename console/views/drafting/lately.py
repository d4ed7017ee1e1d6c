"""Beside a form: which of the latest actions the entry that is being typed would have caught."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from django.db.models import QuerySet

from approvals.config.resolved import Config, Rule
from approvals.drafting.trial import asked_of, latest
from approvals.models import Action
from approvals.policy.checks import Result


@dataclass
class Lately:
    # Follows "3 of the latest 20".
    finding: str
    tried: int
    caught: list[Action] = field(default_factory=list)
    # Why the condition could not be worked out, for each action where it could not.
    unjudged: list[str] = field(default_factory=list)


def under_rule(rule: Rule, config: Config, past: QuerySet[Action]) -> Lately | None:
    past = past.filter(agent__in=rule.agents) if rule.agents else past
    actions = latest(past.filter(tool__in=rule.tools or list(config.tools)))
    finding = "would have failed it" if rule.warn else "would have come under it"
    found = Lately(finding, len(actions))
    # Another rule's condition can ask how the checks went.
    alone = replace(config, rules=[it for it in config.rules if it is rule or it.warn])
    for action in actions:
        if not (asked := asked_of(action, alone)):
            continue
        check = next((it for it in asked.checks if it["name"] == rule.name), {})
        matched = next((it for it in asked.rules if it["name"] == rule.name), {})
        if cause := check.get("cause") or matched.get("error"):
            found.unjudged.append(cause)
        elif matched or check.get("result") == Result.FAILED:
            found.caught.append(action)
    return found if actions else None


def over_limit(most: Mapping[str, int] | None, past: QuerySet[Action]) -> Lately | None:
    if most is None or not (actions := latest(past.exclude(amount=None))):
        return None
    above = [it for it in actions if (it.amount or 0) > most.get(it.currency, 0)]
    return Lately("would have been too large for this role", len(actions), above)
