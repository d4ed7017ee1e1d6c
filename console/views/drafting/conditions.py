"""A rule's `when` from a detail, a comparison and a value, for people who write no CEL."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from approvals.models import Action
from approvals.tools.definition import Tool
from approvals.tools.facts import known_in
from approvals.values.durations import in_words, parse_duration
from console.text import words

MAX_DETAILS = 200
MAX_DEPTH = 3
ACTIONS_SAMPLED = 5

# By the kind of detail. `{0}` is the detail and `{1}` the value.
_EQUALITY = {"is": "{0} == {1}", "is not": "{0} != {1}"}
COMPARISONS = {
    "yes or no": {"is yes": "{0} == true", "is no": "{0} == false"},
    "choice": _EQUALITY,
    "text": _EQUALITY | {"contains": "{0}.contains({1})", "starts with": "{0}.startsWith({1})"},
    "number": {"is more than": "{0} > {1}", "is less than": "{0} < {1}"} | _EQUALITY,
    "time": {
        "is longer ago than": "timestamp({0}) < now - duration({1})",
        "is within the last": "timestamp({0}) >= now - duration({1})",
    },
    "list": {"has more items than": "size({0}) > {1}", "has fewer items than": "size({0}) < {1}"},
    "warning": {"is raised": "{0}", "is not raised": "!({0})"},
}
NEED_NO_VALUE = ("yes or no", "warning")
_HINTS = {
    "text": "Letter case counts.",
    "number": "A plain number, like 3 or 2.5, in the unit that the provider uses.",
    "time": "A length of time, like 30 days.",
    "list": "A number, like 3.",
}
_WARNINGS = {
    "possible_duplicate": "It may be a duplicate",
    "rejected_before": "The same was rejected before",
    "claim_contradicted": "The facts contradict the agent",
}
_KINDS = {"boolean": "yes or no", "string": "text", "integer": "number", "number": "number"}
_DETAIL = r"(arguments|facts)((?:\.\w+)+)"
_VALUES = {
    "yes or no": "",
    "text": r"'([\w @.,:/+-]*)'",
    "time": r"'([0-9]{1,6})h'",
    "list": r"([0-9]{1,9})",
}
_PLAIN_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


@dataclass(frozen=True)
class Detail:
    expression: str
    group: str
    label: str
    kind: str
    choices: tuple[str, ...] = ()

    @property
    def hint(self) -> str:
        return _HINTS.get(self.kind, "")


def details_of(tools: Sequence[Tool], past: QuerySet[Action]) -> dict[str, Detail]:
    """Those that all the tools have. Facts are known from the latest actions."""
    shared: dict[str, Detail] | None = None
    for tool in tools:
        own = {detail.expression: detail for detail in _of_tool(tool, past)}
        shared = own if shared is None else {k: v for k, v in shared.items() if own.get(k) == v}
        if not shared:
            break
    warnings = [
        Detail(f"'{code}' in warnings", "Warnings", label, "warning")
        for code, label in _WARNINGS.items()
    ]
    found = [*(shared or {}).values()][:MAX_DETAILS]
    return {detail.expression: detail for detail in [*found, *warnings]}


def condition(detail: Detail, comparison: str, typed: str) -> str:
    """Raises ValueError, which says what is wrong with the value."""
    value = "" if detail.kind in NEED_NO_VALUE else _literal(detail, typed)
    return COMPARISONS[detail.kind][comparison].format(detail.expression, value)


def both(first: str, second: str) -> str:
    if not first:
        return second
    if "//" in first:
        return f"({first}\n) && {second}"
    return f"({first}) && {second}" if re.search(r"\|\||\?", first) else f"{first} && {second}"


def in_plain_words(source: str) -> str:
    """Empty unless `condition` could have written every part. A number's unit is not known."""
    parts = [_part_in_words(part) for part in source.split(" && ")]
    return " and ".join(parts) if all(parts) else ""


def _part_in_words(part: str) -> str:
    for code, label in _WARNINGS.items():
        for comparison, form in COMPARISONS["warning"].items():
            if part == form.format(f"'{code}' in warnings"):
                return f"the warning “{label}” {comparison}"
    for kind, value in _VALUES.items():
        for comparison, form in COMPARISONS[kind].items():
            pattern = re.escape(form).replace(r"\{0\}", _DETAIL).replace(r"\{1\}", value)
            if found := re.fullmatch(pattern, part):
                name = f"“{words(found[2].replace('.', ' '))}”"
                name = f"the requested {name}" if found[1] == "arguments" else name
                return f"{name} {comparison} {_value_in_words(kind, found)}".strip()
    return ""


def _value_in_words(kind: str, found: re.Match[str]) -> str:
    if kind == "time":
        return in_words(timedelta(hours=int(found[3])))
    return "" if kind in NEED_NO_VALUE else f"“{found[3]}”" if kind == "text" else found[3]


def _literal(detail: Detail, typed: str) -> str:
    if not typed:
        raise ValueError("Give the value to compare with")
    if detail.kind == "time":
        seconds = round(parse_duration(typed).total_seconds())
        return f"'{seconds // 3600}h'" if seconds % 3600 == 0 else f"'{seconds}s'"
    if detail.kind in ("number", "list"):
        pattern = r"[0-9]{1,9}" if detail.kind == "list" else r"-?[0-9]{1,15}(\.[0-9]{1,9})?"
        if not re.fullmatch(pattern, typed):
            raise ValueError(f"{typed!r} is not a plain number: write it like 3, with no commas")
        return typed
    if detail.choices and typed not in detail.choices:
        raise ValueError(f"Choose one of {', '.join(detail.choices)}")
    return _quoted(typed)


def _quoted(text: str) -> str:
    return (
        f"'{text}'"
        if re.fullmatch(r"[\w @.,:/+-]*", text)
        else json.dumps(text, ensure_ascii=False)
    )


def _of_tool(tool: Tool, past: QuerySet[Action]) -> Iterator[Detail]:
    latest = past.filter(tool=tool.name).order_by("-created_at")[:ACTIONS_SAMPLED]
    facts = [
        found
        for sample in latest.values_list("staged_facts", flat=True)
        for found in _in_value(known_in(sample), ())
    ]
    sources = (
        ("arguments", "What the agent asks for", _in_schema(tool.arguments, ())),
        ("facts", "What the provider says", facts),
    )
    for variable, group, found in sources:
        for path, kind, choices in found:
            dotted = ".".join(path)
            if not _is_money(tool, dotted):
                label = tool.labels.get(dotted) or words(" ".join(path))
                yield Detail(variable + "".join(map(_step, path)), group, label, kind, choices)


def _is_money(tool: Tool, dotted: str) -> bool:
    """Amounts may be in minor units and any currency, so a threshold is the way to compare them."""
    shown_as = tool.formats.get(dotted, "")
    is_amount = bool(tool.money and tool.money.amount == dotted)
    return is_amount or not isinstance(shown_as, str) or shown_as == "money"


_Found = tuple[tuple[str, ...], str, tuple[str, ...]]


def _in_schema(schema: Any, path: tuple[str, ...]) -> Iterator[_Found]:
    if not isinstance(schema, Mapping) or len(path) > MAX_DEPTH:
        return
    for name, inner in schema.get("properties", {}).items():
        yield from _in_schema(inner, (*path, name))
    kind, choices = str(schema.get("type")), schema.get("enum")
    if choices and all(isinstance(choice, str) for choice in choices):
        yield path, "choice", tuple(choices)
    elif kind == "string" and schema.get("format") == "date-time":
        yield path, "time", ()
    elif kind == "array" or kind in _KINDS:
        yield path, _KINDS.get(kind, "list"), ()


def _in_value(value: Any, path: tuple[str, ...]) -> Iterator[_Found]:
    match value:
        case dict() if len(path) < MAX_DEPTH:
            for name, inner in value.items():
                yield from _in_value(inner, (*path, name))
        case bool():
            yield path, "yes or no", ()
        case int() | float():
            yield path, "number", ()
        case list():
            yield path, "list", ()
        case str():
            yield path, "time" if _TIME.fullmatch(value) else "text", ()


def _step(name: str) -> str:
    is_plain = _PLAIN_NAME.fullmatch(name) and name not in ("in", "true", "false", "null")
    return f".{name}" if is_plain else f"[{_quoted(name)}]"
