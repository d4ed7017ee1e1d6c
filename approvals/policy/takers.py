"""Who may carry out by hand what was approved."""

from approvals.config.active import version
from approvals.config.resolved import Config
from approvals.models import Action, User
from approvals.policy.usage import involving
from approvals.policy.visibility import may_work_on, outside_queue
from approvals.values.errors import Forbidden


def needs_separate_taker(action: Action, config: Config) -> bool:
    """A rule that has applied to it goes on doing so, though the configuration drops it."""
    applied = {rule["name"] for rule in action.rules}
    numbers = {action.config_id, *(rule["version"] for rule in action.rules)}
    return any(
        rule.separate_taker and rule.name in applied
        for each in (config, *map(version, numbers))
        for rule in each.rules
    )


def why_not_take(person: User, action: Action, config: Config) -> Forbidden | None:
    if not person.decides:
        return Forbidden("cannot_decide", "Only an analyst or a senior can carry this out.")
    if not may_work_on(person, action.queue, config):
        return outside_queue(action.queue, config)
    if person.pk == action.requested_by_id:
        return Forbidden("own_request", "You asked for this, so someone else carries it out.")
    if person.pk in action.editors:
        return Forbidden("own_edit", "You edited this, so someone else carries it out.")
    if needs_separate_taker(action, config) and action.approvals.filter(involving(person)).exists():
        return Forbidden(
            "own_approval", "You approved this, and a rule asks that someone else carries it out."
        )
    return None
