"""Turn what a model sent into the one form that is stored, approved and run."""

from typing import Any

from pydantic import ValidationError

from approvals.tools.amounts import money_problems, with_tidy_currency
from approvals.tools.case import Case
from approvals.tools.definition import Tool
from approvals.tools.fixed import with_fixed
from approvals.tools.json_schema import explaining
from approvals.tools.json_schema.coercion import coerce, from_json_text
from approvals.tools.json_schema.explaining import Problem
from approvals.tools.json_schema.validation import TooCostly, time_limit
from approvals.tools.storability import unstorable
from approvals.values import strict_json
from approvals.values.errors import Invalid
from approvals.values.redaction import excerpt, storable

MAX_PROBLEMS_LISTED = 10


def normalise(tool: Tool, raw: Any) -> dict[str, Any]:
    """Arguments are never masked, since they are what runs: a card number in one is refused."""
    raw = from_json_text(raw)
    if raw in ([], ""):
        raw = {}
    if not isinstance(raw, dict):
        raise _invalid([("arguments", "must be an object")])
    if problems := list(unstorable(raw, "arguments", secrets_too=False)):
        raise _invalid(problems)
    try:
        with time_limit():
            arguments = _coerced(tool, raw)
            problems = _problems(tool, raw, arguments)
    except TooCostly as error:
        raise _invalid([("arguments", f"{error}: send shorter or fewer values")]) from None
    # Last, since it costs most, and the schema has by now bounded what there is to search.
    if problems := problems or list(unstorable(arguments, "arguments", secrets_too=True)):
        raise _invalid(problems)
    return arguments


def _coerced(tool: Tool, raw: dict[str, Any]) -> dict[str, Any]:
    arguments = with_fixed(dict(coerce(tool.validator, raw, tool.arguments)), tool.fixed)
    if tool.target and isinstance(target := tool.argument(arguments, tool.target), str):
        arguments = tool.with_argument(arguments, tool.target, target.strip())
    arguments = with_tidy_currency(tool, arguments)
    # Coercion can unpack JSON text, so look again at what came out of it.
    strict_json.check_extent(arguments)
    if problems := list(unstorable(arguments, "arguments", secrets_too=False)):
        raise _invalid(problems)
    return arguments


def _problems(tool: Tool, raw: dict[str, Any], arguments: dict[str, Any]) -> list[Problem]:
    problems = list(money_problems(tool, raw, arguments))
    explained = {field for field, _ in problems}
    fixed = {f"arguments.{one.path}" for one in tool.fixed}
    for found in explaining.problems(tool.validator, arguments, tool.arguments, "arguments"):
        if found[0] in fixed:
            found = (found[0], "is set by the configuration: leave it out")
        if found[0] not in explained and found not in problems:
            problems.append(found)
        if len(problems) >= MAX_PROBLEMS_LISTED:
            break
    # An upstream's schema may leave it optional, but a write is judged beside those on its target.
    path = tool.target if tool.is_write and not problems else None
    if path and tool.takes(path) and type(tool.argument(arguments, path)) not in (str, int):
        return [(f"arguments.{path}", "is required, as a string or a whole number")]
    return problems


def normalise_case(raw: Any, *, required: bool) -> dict[str, Any]:
    """The case with card numbers and secrets masked. Bare text is taken as its summary."""
    parsed = from_json_text(raw)
    if isinstance(raw, str) and not (isinstance(parsed, dict) and "summary" in parsed):
        parsed = {"summary": raw}
    if parsed is None or raw in ([], ""):
        if required:
            raise _invalid([("case.summary", "is required: tell the reviewer why this is right")])
        return {}
    if problems := list(unstorable(parsed, "case", secrets_too=False)):
        raise _invalid(problems)
    if isinstance(parsed, dict):
        parsed = {
            name: value if name == "summary" else from_json_text(value)
            for name, value in parsed.items()
        }
    try:
        case: dict[str, Any] = storable(Case.model_validate(parsed).model_dump())
    except ValidationError as error:
        raise _invalid(
            [
                (_path("case", found["loc"]), found["msg"].removeprefix("Value error, "))
                for found in error.errors()
            ]
        ) from None
    return case


def _invalid(problems: list[Problem]) -> Invalid:
    shown = [
        (excerpt(field, 200), excerpt(message, 300))
        for field, message in list(dict.fromkeys(problems))[:MAX_PROBLEMS_LISTED]
    ]
    return Invalid(
        "invalid_arguments",
        " ".join(f"{field}: {message}." for field, message in shown),
        errors=[{"field": field, "message": message} for field, message in shown],
    )


def _path(root: str, steps: Any) -> str:
    return ".".join([root, *map(str, steps)])
