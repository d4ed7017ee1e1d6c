"""Mistakes in `facts`, `owner`, `done_when` and `follow` that show without asking anyone."""

from collections.abc import Iterator, Mapping
from difflib import get_close_matches

from approvals.config.expressions import facts_used, variables_used
from approvals.config.resolved import Config
from approvals.config.tool_tables import Problem
from approvals.tools.definition import Tool
from approvals.tools.reads import CHECK_REFUND_ELIGIBILITY

_ALWAYS = ("arguments", "facts", "customer", "tool", "now", "thread")
_ABOUT_THE_REPLY = (*_ALWAYS, "reply")
_ABOUT_THE_RESULT = (*_ABOUT_THE_REPLY, "result")


def fact_problems(config: Config) -> Iterator[Problem]:
    for name, tool in config.tools.items():
        for key, fix in (*_reads(tool, config), *_order(tool), *_variables(tool), *_keys(tool)):
            yield f"tools.{name}.{key}", fix


def _reads(tool: Tool, config: Config) -> Iterator[Problem]:
    wanted = {f"facts.{n}": (f.read, f.arguments) for n, f in tool.facts.items() if f.read}
    if tool.follow:
        wanted["follow"] = (tool.follow.read, tool.follow.arguments)
    for key, (name, given) in wanted.items():
        read = config.tools.get(name)
        if read is None:
            reads = [other.name for other in config.tools.values() if not other.is_write]
            alike = get_close_matches(name, reads, n=1)
            fix = f"did you mean {alike[0]}?" if alike else 'add it, with effect = "read"'
            yield f"{key}.read", f"{name} is not listed under [tools]: {fix}"
        elif read.is_write:
            yield f"{key}.read", f"{name} is a write, and would run unapproved: name a read"
        elif name == CHECK_REFUND_ELIGIBILITY.name:
            yield f"{key}.read", f"{name} is answered by Secondkey itself: name another read"
        else:
            yield from ((f"{key}.with", fix) for fix in _arguments(read, given))


def _arguments(read: Tool, given: Mapping[str, str]) -> Iterator[str]:
    takes = read.arguments.get("properties", {})
    for name in read.arguments.get("required", []):
        if name not in given:
            yield f"{read.name} requires {name}: add it"
    for name in given:
        if name not in takes and not read.arguments.get("additionalProperties"):
            yield f"{read.name} takes no {name}: it takes {', '.join(takes) or 'nothing'}"


def _order(tool: Tool) -> Iterator[Problem]:
    names = list(tool.facts)
    for position, (name, fact) in enumerate(tool.facts.items()):
        for later in sorted(facts_used(*fact.expressions).intersection(names[position:])):
            fix = "a fact cannot use itself" if later == name else f"put {later} above {name}"
            yield f"facts.{name}", f"it uses facts.{later}, which is not known by then: {fix}"
    # Other kinds of connector give facts of their own, whose names show only when they are read.
    if tool.operation:
        for key, source, _ in _expressions(tool):
            for unknown in sorted(facts_used(source).difference(names)):
                known = f"use one of {', '.join(names)}" if names else "declare it"
                yield key, f"{tool.name} has no fact {unknown}: {known}"


def _variables(tool: Tool) -> Iterator[Problem]:
    for key, source, given in _expressions(tool):
        allowed = [name for name in given if tool.is_write or name != "thread"]
        for name in sorted(variables_used(source).difference(allowed)):
            yield key, f"{name} is not known here: it can use {', '.join(allowed)}"


def _expressions(tool: Tool) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    """Each with its key, and the variables that it is given."""
    for name, fact in tool.facts.items():
        yield f"facts.{name}", fact.each or fact.value, _ALWAYS
        for source in fact.arguments.values():
            yield f"facts.{name}.with", source, (*_ALWAYS, "item") if fact.each else _ALWAYS
    yield "owner", tool.owner, _ALWAYS if tool.is_write else _ABOUT_THE_RESULT
    yield "done_when", tool.done_when, _ALWAYS
    yield "failed_when", tool.failed_when, _ABOUT_THE_REPLY if tool.is_write else _ABOUT_THE_RESULT
    yield "submitted_when", tool.submitted_when, _ABOUT_THE_REPLY
    yield "not_found_when", tool.not_found_when, _ABOUT_THE_RESULT
    yield "reference", tool.reference, _ABOUT_THE_REPLY
    if follow := tool.follow:
        for source in follow.arguments.values():
            yield "follow.with", source, (*_ALWAYS, "reference")
        yield "follow.succeeded_when", follow.succeeded_when, (*_ABOUT_THE_RESULT, "reference")
        yield "follow.failed_when", follow.failed_when, (*_ABOUT_THE_RESULT, "reference")


def _keys(tool: Tool) -> Iterator[Problem]:
    if tool.is_write:
        if tool.not_found_when:
            yield "not_found_when", "it is for reads: put it on the read that gives the fact"
        return
    for key in ("done_when", "submitted_when", "reference", "follow"):
        if getattr(tool, key):
            yield key, f"{tool.name} is a read, and {key} is for writes: remove it"
    if tool.facts and not tool.owner:
        yield "facts", "a read has facts only to work out its owner: add owner or remove them"
