"""The rules in force, in words."""

from collections.abc import Iterator

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.text import get_text_list
from django.views.decorators.http import require_safe

from approvals.config.active import active
from approvals.config.named_agents import agent_warnings
from approvals.config.resolved import Config, Rule
from approvals.config.team_tables import queue_key
from approvals.policy.rules import DEFAULT_EXPIRY
from approvals.policy.visibility import hidden_queues
from approvals.values.durations import in_words
from approvals.values.money import Money
from console.access import EVERY_ROLE, person, roles

_ROLES = {"analyst": "An analyst or a senior must approve.", "senior": "Only a senior can approve."}
_CONFIRMATIONS = {
    "amount": "Each approver retypes the amount.",
    "second_factor": "Each approver confirms with a second factor.",
}


@roles(*EVERY_ROLE)
@require_safe
def rules(request: HttpRequest) -> HttpResponse:
    config = active()
    writes = [tool for tool in config.tools.values() if tool.is_write]
    hidden = hidden_queues(person(request), config)
    context = {
        "advice": agent_warnings(config, ["rules"]),
        "version": config.number,
        "rules": [
            (rule, matches(rule), _effects_for(rule, config, hidden)) for rule in config.rules
        ],
        "irreversible": [tool.name for tool in writes if tool.effect == "irreversible"],
        "reversible": [tool.name for tool in writes if tool.effect == "reversible"],
        "expiry": in_words(DEFAULT_EXPIRY),
    }
    return render(request, "controls/rules.html", context)


def _effects_for(rule: Rule, config: Config, hidden: set[str]) -> list[str]:
    if not (teams := get_text_list(list(config.teams_of(rule.queue or "")), "and")):
        return list(effects(rule))
    if queue_key(rule.queue or "") in hidden:
        rest = effects(rule.model_copy(update={"queue": None}))
        return [*rest, f"It goes to a queue that is confined to {teams}."]
    return [*effects(rule), f"That queue is confined to {teams}."]


def matches(rule: Rule) -> str:
    words = f"Any {get_text_list(list(rule.tools or ['write']))}"
    words += f" by {get_text_list(list(rule.agents or ['any agent']))}"
    if rule.over:
        amounts = [str(Money.of(amount, code)) for code, amount in rule.over.items()]
        words += f" for more than {get_text_list(list(amounts))}, or in any other currency"
    elif rule.over is not None:
        words += " that moves money"
    return f"{words}, where" if rule.when else words


def effects(rule: Rule) -> Iterator[str]:
    if rule.deny:
        yield f"It is denied. The agent is told: “{rule.deny}”"
        return
    if rule.warn:
        yield f"It fails this check. Reviewers and the agent are told: “{rule.warn}”"
        yield "A person must approve it on its own page, with a written reason."
    if rule.require_evidence:
        yield "It is refused unless the agent gives evidence."
    if rule.approvals:
        yield (
            "One person must approve."
            if rule.approvals == 1
            else f"{rule.approvals} different people must approve."
        )
    if rule.teams:
        yield f"It takes one approver from {' and one from '.join(rule.teams)}."
    if rule.role:
        yield _ROLES[rule.role]
    yield from (_CONFIRMATIONS[step] for step in rule.confirm)
    if rule.separate_taker:
        yield "No approver may also carry it out by hand."
    if rule.bulk is not None:
        yield (
            "It may be approved in bulk, unless it has a warning."
            if rule.bulk
            else "It is never approved in bulk."
        )
    if rule.queue:
        yield f"It goes to the queue “{rule.queue}”."
    if rule.escalate_after:
        yield f"It is escalated after {in_words(rule.escalate_after)} without a decision."
    if rule.expires_after:
        yield f"It expires after {in_words(rule.expires_after)}."
    if rule.hold:
        yield f"Once approved, it can be stopped for {in_words(rule.hold)} before it is sent."
