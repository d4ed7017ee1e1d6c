"""What a configuration's checks would have told the people who decided past actions."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from approvals.audit.subjects import among
from approvals.config.active import active, version
from approvals.config.expressions import NotEvaluable, facts_used, value_of
from approvals.config.resolved import Config
from approvals.models import Action, Event
from approvals.policy.checks import Result
from approvals.policy.rules import evaluate, subject_for
from approvals.policy.tally import Tally
from approvals.providers.gathering import variables_for
from approvals.tools.definition import Tool
from approvals.tools.facts import MISSING, Fact, known_in, missing_from
from approvals.values.states import WAITING, State

ERASED = "its details were erased"
NEVER_READ = "never read"


@dataclass
class Results:
    """One check's results, on the approvals or on the rejections."""

    flagged: Tally
    passed: Tally
    # Its causes say why. These are never counted as passed.
    not_judged: Tally

    @property
    def count(self) -> int:
        return self.flagged.count + self.passed.count + self.not_judged.count


@dataclass
class CheckReplay:
    name: str
    # It is not in force as written here.
    is_new: bool
    approved: Results
    rejected: Results


@dataclass
class CheckBacktest:
    config: Config
    max_examples: int | None
    checks: dict[str, CheckReplay] = field(init=False)
    # Rejections that no check would have flagged.
    uncaught: Tally = field(init=False)

    def __post_init__(self) -> None:
        in_force = active().rules
        self.checks = {
            rule.name: CheckReplay(
                rule.name, rule not in in_force, self._results(), self._results()
            )
            for rule in self.config.rules
            if rule.warn
        }
        self.uncaught = Tally(self.max_examples)
        self._version = cache(version)

    def decisions_on(self, actions: Sequence[Action]) -> dict[str, Event]:
        """By action, the rejection or the last approval, which holds what its reviewer saw."""
        decided = [action.id for action in actions if self.checks and _was_decided(action)]
        events = Event.objects.filter(
            among("action_id", decided), type__in=("action.approval_given", "action.rejected")
        )
        return {it.action_id: it for it in events.select_related("personal").order_by("id")}

    def add(self, action: Action, tool: Tool, total: int | None, decision: Event) -> None:
        screen, as_seen = decision.personal_detail, copy(action)
        is_erased = action.personal_part is None
        if not is_erased:
            # A batch's rows are decided together, on the facts that they were staged with.
            as_seen.facts = screen.get("facts", action.staged_facts)
            earlier = self._version(action.config_id).tools.get(action.tool)
            as_seen.facts = _as_declared(as_seen, tool, earlier.facts if earlier else {}, decision)
        warnings = screen.get("warnings", action.warnings)
        checks = evaluate(self.config, subject_for(as_seen, tool, warnings, total, decision.at))
        is_rejected, is_caught = action.state == State.REJECTED, False
        for check in checks.checks:
            replay = self.checks[check["name"]]
            results = replay.rejected if is_rejected else replay.approved
            if is_erased:
                results.not_judged.add(action, ERASED)
            elif check["result"] == Result.NOT_CHECKABLE:
                results.not_judged.add(action, _why_not(check["cause"], as_seen.facts))
            elif check["result"] == Result.FAILED:
                results.flagged.add(action)
                is_caught = True
            else:
                results.passed.add(action)
        if is_rejected and not is_caught:
            self.uncaught.add(action, action.tool)

    def _results(self) -> Results:
        return Results(*(Tally(self.max_examples) for _ in range(3)))


def _was_decided(action: Action) -> bool:
    return bool(action.decided_by_id and action.approvals_needed) and action.state not in WAITING


def _as_declared(
    action: Action, tool: Tool, earlier: Mapping[str, Fact], decision: Event
) -> dict[str, Any]:
    """Its facts as `tool` declares them. A value can be worked out now, but a read is too late."""
    facts, missing = known_in(action.facts), missing_from(action.facts)
    different: set[str] = set()
    for name, fact in tool.facts.items():
        is_same = earlier.get(name, fact) == fact and not facts_used(*fact.expressions) & different
        if is_same and (name in facts or name in missing):
            continue
        different.add(name)
        facts.pop(name, None)
        missing.pop(name, None)
        if not fact.value:
            missing[name] = NEVER_READ
            continue
        variables = variables_for(
            tool, action.arguments, facts | {MISSING: missing}, action.customer_id, action.thread
        )
        try:
            facts[name] = value_of(fact.value, variables | {"now": decision.at})
        except NotEvaluable as error:
            missing[name] = str(error)
    return facts | {MISSING: missing}


def _why_not(cause: str, facts: dict[str, Any]) -> str:
    """In a few fixed wordings, since the cause itself can quote a customer's record."""
    for name, why in missing_from(facts).items():
        if cause == f"the fact {name} could not be read":
            return f"the fact {name} was never read" if why == NEVER_READ else cause
    return "the check could not be evaluated on its arguments and facts"
