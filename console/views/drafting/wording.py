"""A configuration's parts in sentences, and how two configurations differ in them."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.template.defaultfilters import pluralize
from django.utils.text import get_text_list

from approvals.access.limits import in_words as amounts_in_words
from approvals.config import active as versions
from approvals.config.definitions import is_same
from approvals.config.lint import lint
from approvals.config.named_agents import agent_warnings
from approvals.config.resolved import Budget, Config, Rule
from approvals.config.tables import RoleLimits
from approvals.models import User
from approvals.models.people import DECIDING_ROLES
from approvals.models.proposals import ConfigChange
from approvals.tools.definition import Tool
from approvals.values.durations import in_words
from approvals.values.states import Effect
from console.views.controls.rules import effects, matches
from console.views.drafting.conditions import in_plain_words

EFFECTS = {
    Effect.READ: "A read: agents call it with no approval.",
    Effect.REVERSIBLE: "Reversible: applied at once, unless a rule sends it to review.",
    Effect.IRREVERSIBLE: "Irreversible: always waits for a person.",
}
_SPENDERS = {"agent": "Each agent", "customer": "Each customer", "all": "All together"}


class Sentence(NamedTuple):
    words: str
    code: str = ""


@dataclass(frozen=True)
class Difference:
    kind: str
    name: str
    # Empty where there was none, or is none any more.
    before: list[Sentence]
    after: list[Sentence]

    @property
    def verb(self) -> str:
        return "Changed" if self.before and self.after else "New" if self.after else "Removed"


def of_rule(rule: Rule) -> list[Sentence]:
    if rule.when and not in_plain_words(rule.when):
        subject = Sentence(matches(rule), rule.when)
    else:
        subject = Sentence(f"{matches(rule)} {in_plain_words(rule.when or '')}".strip() + ".")
    return [subject, *map(Sentence, effects(rule))]


def of_budget(budget: Budget) -> list[Sentence]:
    count = budget.max_count
    most = [
        *([amounts_in_words(budget.max)] if budget.max is not None else []),
        *([f"{count:,} action{pluralize(count)}"] if count is not None else []),
    ]
    tools = get_text_list(list(budget.tools or ["write"]))
    sentences = [
        f"Any {tools} by {get_text_list(list(budget.agents or ['any agent']))}.",
        f"{_SPENDERS[budget.per]}: at most {' and '.join(most)} in {in_words(budget.window)}.",
        "Nothing in any other currency." if budget.max else "",
    ]
    return [Sentence(words) for words in sentences if words]


def of_limits(limits: RoleLimits | None) -> list[Sentence]:
    limits = limits or RoleLimits()
    sentences = [
        f"In one action: {amounts_in_words(limits.per_action)}.",
        f"In 24 hours: {amounts_in_words(limits.per_day)}.",
        "Nothing in a currency that a limit leaves out." if any(dict(limits).values()) else "",
    ]
    return [Sentence(words) for words in sentences if words]


def differences(change: ConfigChange, config: Config) -> list[Difference]:
    """`config` is what the change would put in force."""
    base = versions.version(change.base_id)
    before, after = dict(_parts(base)), dict(_parts(config))
    found = [
        Difference(*key, before.get(key, []), after.get(key, []))
        for key in after | before
        if before.get(key) != after.get(key)
    ]
    return [*found, *_of_order(base, config), *_of_tools(change, base, config)]


def new_doubts(change: ConfigChange, config: Config) -> list[str]:
    known = set(_doubts(versions.version(change.base_id)))
    return [doubt for doubt in _doubts(config) if doubt not in known]


def _parts(config: Config) -> Iterator[tuple[tuple[str, str], list[Sentence]]]:
    for rule in config.rules:
        yield ("Check" if rule.is_only_a_check else "Rule", rule.name), of_rule(rule)
    for budget in config.budgets:
        yield ("Budget", budget.name), of_budget(budget)
    limits: Mapping[Any, RoleLimits] = config.approver_limits
    for role in DECIDING_ROLES:
        yield ("Limits", f"{role.label}s"), of_limits(limits.get(role))
    for queue, teams in config.confined.items():
        yield ("Queue", queue), [Sentence(f"Only {get_text_list(list(teams), 'and')} can see it.")]
    calls = f"At most {config.limits.calls_per_minute:,} a minute for each agent."
    yield ("Limits", "Calls"), [Sentence(calls)]


def _of_order(base: Config, config: Config) -> Iterator[Difference]:
    old, new = ([rule.name for rule in it.rules if rule.queue] for it in (base, config))
    old, new = [name for name in old if name in new], [name for name in new if name in old]
    if old != new:
        before, after = ([Sentence(", ".join(names))] for names in (old, new))
        yield Difference("Rules", "Which queue comes first", before, after)


def _of_tools(change: ConfigChange, base: Config, config: Config) -> Iterator[Difference]:
    old, new = (tomllib.loads(text).get("tools", {}) for text in (change.base.source, change.text))
    for name in {**config.tools, **base.tools}:
        was, now = base.tools.get(name), config.tools.get(name)
        before, after = _of_tool(was), _of_tool(now)
        if was and now:
            tables = old.get(name, {}), new.get(name, {})
            keys = [
                key for key in tables[0] | tables[1] if tables[0].get(key) != tables[1].get(key)
            ]
            if others := [key for key in keys if key not in ("effect", "connector")]:
                after.append(Sentence(f"Its {get_text_list(others, 'and')} changed: see the text."))
            if was.operation and not is_same(was.operation, now.operation):
                after.append(Sentence("It has a new definition from its upstream."))
                after.append(Sentence("Its unsent actions need a person again."))
        if before != after:
            yield Difference("Tool", name, before, after)


def _of_tool(tool: Tool | None) -> list[Sentence]:
    if tool is None:
        return []
    routes = [f"{to} for {prefix}…" if prefix else to for prefix, to in tool.routes.items()]
    sentences = [Sentence(EFFECTS[tool.effect]), Sentence(f"Runs at {', '.join(routes)}.")]
    if tool.operation and tool.description:
        sentences.append(Sentence(f"Agents are told: “{tool.description}”"))
    if tool.is_write and not tool.money:
        sentences.append(Sentence("It has no amount, so no threshold or money limit holds it."))
    if tool.operation and not tool.operation.read_only and not tool.is_write:
        sentences.append(Sentence("Its upstream does not say that it only reads."))
    return sentences


def _doubts(config: Config) -> Iterator[str]:
    yield from agent_warnings(config)
    yield from lint(config)
    approvers = User.objects.filter(is_active=True, roles__overlap=DECIDING_ROLES)
    people = list(approvers.values_list("roles", "teams"))
    for rule in config.rules:
        able = [teams for roles, teams in people if rule.role != "senior" or "senior" in roles]
        who = "senior" if rule.role == "senior" else "approver"
        for team in (team for team in rule.teams if not any(team in teams for teams in able)):
            yield f"“{rule.name}” needs someone from {team}, and that team has no {who}."
        if (needed := max(rule.approvals or 0, len(rule.teams), bool(rule.role))) > len(able):
            needs = f"{needed:d} {who}{pluralize(int(needed))}"
            yield f"“{rule.name}” needs {needs}, and you have {len(able)}."
