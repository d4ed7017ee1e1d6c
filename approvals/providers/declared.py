"""Complete a connector's view of a write from the tool's own `facts`, `owner` and `done_when`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from approvals.config.expressions import NotEvaluable, facts_used, holds
from approvals.config.resolved import Config
from approvals.connectors.deadline import within
from approvals.connectors.protocol import Call, Checked, ConnectorError, Refused, Unavailable
from approvals.providers.gathering import Gap, Gathering, with_sources
from approvals.providers.reading import Reader, no_such_record, owner_by
from approvals.tools.definition import Tool
from approvals.tools.facts import MAX_FACTS_TIME, known_in, missing_from

Facts = Mapping[str, Any]


def completed(
    given: Checked | None, tool: Tool, call: Call, reader: Reader, earlier: Facts | None
) -> Checked:
    """`earlier` are the action's facts as last read, or None when it is first asked for.

    Raises `Refused` or `Unavailable` if a fact is missing that nothing can go on without.
    """
    answer = given or Checked(tool.target_in(call.arguments), None, {})
    own = known_in(answer.facts)
    if clash := sorted(own.keys() & tool.facts.keys()):
        raise Unavailable(f"it gives the fact {clash[0]} itself, so the tool's needs another name")
    gathering = Gathering(
        tool,
        call.arguments,
        answer.customer or call.customer or "",
        reader.for_fact,
        own,
        thread=call.thread,
    )
    with within(MAX_FACTS_TIME):
        # Whose it is comes first, so that nothing else can tell a token of another's record.
        owner = _owner(gathering, call, earlier) if tool.owner else answer.customer or None
        # A tool that needs a customer may also serve what is nobody's, like a public document.
        allowed = (call.customer, None) if tool.customer == "required" else (call.customer,)
        if call.customer is not None and owner not in allowed:
            raise no_such_record()
        gathering.customer = owner or call.customer or ""
        gathering.gather(tool.facts)
    if given is None and (gap := gathering.gaps.get(_fact_of_the_target(tool))) and gap.not_found:
        raise no_such_record()
    if lack := gathering.first_gap(_essential(tool)):
        raise _cannot_go_on(*lack, earlier)
    if earlier is not None:
        _require_no_new_gap(gathering, reader.config, earlier, sending=bool(call.action_id))
    return replace(answer, customer=owner, facts=gathering.facts, done=is_done(gathering))


def is_done(gathering: Gathering) -> bool:
    """Only if `done_when` surely holds."""
    source = gathering.tool.done_when
    try:
        return bool(source) and holds(source, gathering.variables)
    except NotEvaluable:
        return False


def _owner(gathering: Gathering, call: Call, earlier: Facts | None) -> str | None:
    tool = gathering.tool
    used = facts_used(tool.owner)
    gathering.gather(with_sources(tool, used))
    try:
        return owner_by(tool.owner, gathering.variables)
    except NotEvaluable as error:
        problem = str(error)
    lack = gathering.first_gap(used)
    # To a token, an outage is admitted only if it met the first read, and so tells of no record.
    is_outage = (
        lack
        and lack[1].may_pass
        and not any(fact.read and name in gathering.found for name, fact in tool.facts.items())
    )
    if call.customer is not None and earlier is None and not is_outage:
        raise no_such_record()
    if lack:
        raise _cannot_go_on(*lack, earlier)
    if earlier is not None:
        raise Unavailable(f"whose it is can no longer be worked out: {problem}")
    # Some upstreams answer "not found" in ordinary text, as if it were the record.
    words = [
        str(fact["text"])
        for name, fact in gathering.found.items()
        if name in used and isinstance(fact, dict) and fact.keys() == {"text"}
    ]
    why = f"The provider said: {words[0]}" if words else f"Its owner failed: {problem}."
    raise Refused("unknown_target", f"Check the id: whose record this is cannot be told. {why}")


def _fact_of_the_target(tool: Tool) -> str:
    """The first fact that is read by the target's id."""
    by_id = f"arguments.{tool.target}"
    return next((name for name, fact in tool.facts.items() if by_id in fact.arguments.values()), "")


def _essential(tool: Tool) -> set[str]:
    """The facts that say what is touched, with how much, and how much it can give."""
    paths = [tool.target, *(tool.money.paths if tool.money else ())]
    named = {path.split(".")[0] for path in paths if path and not tool.takes(path)}
    return named | facts_used((tool.money and tool.money.available) or "")


def _cannot_go_on(name: str, gap: Gap, earlier: Facts | None) -> ConnectorError:
    if gap.not_found:
        return Refused("not_found", gap.cause)
    # An error that could mean anything does not end an action that people have already seen.
    if gap.may_pass or earlier is not None:
        return Unavailable(f"the fact {name} could not be read. {gap.cause}")
    message = f"Check the id: the fact {name} could not be read. {gap.cause}"
    return Refused("unknown_target", message)


def _require_no_new_gap(
    gathering: Gathering, config: Config, earlier: Facts, *, sending: bool
) -> None:
    """Rules fail closed and only get stricter, so a passing outage must not be judged as news.

    Before sending, it also must not hide that the write is done, or that a check now fails.
    """
    tool = gathering.tool
    conditions = [
        rule.when or ""
        for rule in config.rules
        if (rule.tools is None or tool.name in rule.tools) and (sending or not rule.is_only_a_check)
    ]
    guards = facts_used(tool.done_when) if sending else set()
    watched = with_sources(tool, facts_used(*conditions) | guards)
    for name, gap in gathering.gaps.items():
        is_source = not facts_used(*tool.facts[name].expressions) & gathering.gaps.keys()
        is_new = name in earlier and name not in missing_from(earlier) and not gap.not_found
        hides_done = gap.may_pass and name in with_sources(tool, guards)
        if is_source and name in watched and (is_new or hides_done):
            raise Unavailable(f"the fact {name} could not be read. {gap.cause}")
