"""Turn what a model sent into the one form that is stored, approved and run."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import ValidationError as SchemaError
from pydantic import ValidationError

from approvals import strict_json
from approvals.errors import Invalid
from approvals.money import MOST_MINOR_UNITS, exponent_of
from approvals.redaction import MOST_EXACT_INTEGER, excerpt, is_storable, storable
from approvals.tools.case import Case
from approvals.tools.definition import Tool

MOST_NESTING = 16
MOST_PROBLEMS = 10

Problem = tuple[str, str]


def normalise(tool: Tool, raw: Any) -> dict[str, Any]:
    """Arguments are never masked, since they are what runs: a card number in one is refused."""
    raw = _from_json_text(raw)
    if not isinstance(raw, dict):
        raise _invalid([("arguments", "must be an object")])
    if problems := list(_unstorable(raw, "arguments", secrets_too=False)):
        raise _invalid(problems)
    arguments: dict[str, Any] = _coerce(raw, tool.arguments)
    if tool.target and isinstance(arguments.get(tool.target), str):
        arguments[tool.target] = arguments[tool.target].strip()
    # Coercion can unpack JSON text, so look again at what came out of it.
    strict_json.check_extent(arguments)
    if problems := list(_unstorable(arguments, "arguments", secrets_too=False)):
        raise _invalid(problems)
    problems = list(_money_problems(tool, raw, arguments))
    explained = {field for field, _ in problems}
    for error in tool.validator.iter_errors(arguments):
        problems += [found for found in _explain(error) if found[0] not in explained]
        if len(set(problems)) >= MOST_PROBLEMS:
            break
    # Last, since it costs most, and the schema has by now bounded what there is to search.
    if problems := problems or list(_unstorable(arguments, "arguments", secrets_too=True)):
        raise _invalid(problems)
    return arguments


def normalise_case(raw: Any, *, required: bool) -> dict[str, Any]:
    """The case with card numbers and secrets masked. Bare text is taken as its summary."""
    parsed = _from_json_text(raw)
    if isinstance(raw, str) and not (isinstance(parsed, dict) and "summary" in parsed):
        parsed = {"summary": raw}
    if parsed is None:
        if required:
            raise _invalid([("case.summary", "is required: tell the reviewer why this is right")])
        return {}
    if problems := list(_unstorable(parsed, "case", secrets_too=False)):
        raise _invalid(problems)
    if isinstance(parsed, dict):
        parsed = {
            name: value if name == "summary" else _from_json_text(value)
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
        for field, message in list(dict.fromkeys(problems))[:MOST_PROBLEMS]
    ]
    return Invalid(
        "invalid_arguments",
        " ".join(f"{field}: {message}." for field, message in shown),
        errors=[{"field": field, "message": message} for field, message in shown],
    )


def _path(root: str, steps: Any) -> str:
    return ".".join([root, *map(str, steps)])


def _from_json_text(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        with suppress(ValueError):
            return strict_json.loads(value)
    return value


def _unstorable(value: Any, at: str, *, secrets_too: bool, depth: int = 0) -> Iterator[Problem]:
    if depth > MOST_NESTING:
        yield at, f"is nested more than {MOST_NESTING} levels deep"
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            for part in (key, item):
                yield from _unstorable(
                    part, f"{at}.{str(key)[:80]}", secrets_too=secrets_too, depth=depth + 1
                )
    elif isinstance(value, str) and not is_storable(value):
        yield at, "holds a NUL or half of a surrogate pair: remove it"
    elif isinstance(value, float) and not math.isfinite(value):
        yield at, "must be a finite number"
    elif isinstance(value, int | float) and abs(value) > MOST_EXACT_INTEGER:
        yield at, "is too large a number"
    elif secrets_too and isinstance(value, str | int | float) and storable(value) != value:
        yield at, "holds a card number or a secret: refer to it by id or by its last four digits"


def _coerce(value: Any, schema: Any) -> Any:
    """Undo the slips that clients make in transit. Anything doubtful is left for validation."""
    if not isinstance(schema, dict):
        return value
    kind = schema.get("type")
    if kind in ("object", "array"):
        value = _from_json_text(value)
    if kind == "object" and isinstance(value, dict):
        fields, required = schema.get("properties", {}), schema.get("required", [])
        defaults = {
            name: field["default"]
            for name, field in fields.items()
            if isinstance(field, dict) and "default" in field
        }
        return defaults | {
            name: _coerce(item, fields.get(name))
            for name, item in value.items()
            if item is not None or name in required
        }
    if kind == "array" and isinstance(value, list):
        return [_coerce(item, schema.get("items")) for item in value]
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        return int(value)
    return _coerce_text(value, schema) if isinstance(value, str) else value


def _coerce_text(text: str, schema: dict[str, Any]) -> Any:
    kind, bare = schema.get("type"), text.strip()
    if kind in ("integer", "number") and re.fullmatch(r"-?[0-9]{1,15}", bare):
        return int(bare)
    if kind == "number" and re.fullmatch(r"-?[0-9]{1,15}\.[0-9]{1,15}", bare):
        return float(bare)
    if kind == "boolean" and bare.lower() in ("true", "false"):
        return bare.lower() == "true"
    if "enum" in schema and text not in schema["enum"]:
        alike = [choice for choice in schema["enum"] if str(choice).lower() == bare.lower()]
        return alike[0] if len(alike) == 1 else text
    if schema.get("pattern") == "^[A-Z]{3}$":
        return bare.upper()
    return bare if "pattern" in schema or "format" in schema else text


def _money_problems(
    tool: Tool, raw: dict[str, Any], arguments: dict[str, Any]
) -> Iterator[Problem]:
    if not tool.money or not tool.amount_is_argument:
        return
    amount = arguments.get(tool.money.amount)
    # 90.0 is most likely ninety dollars, not ninety cents.
    if (
        type(amount) is not int
        or isinstance(raw.get(tool.money.amount), float)
        or not 0 < amount <= MOST_MINOR_UNITS
    ):
        yield (
            f"arguments.{tool.money.amount}",
            f"must be a whole number of minor units from 1 to {MOST_MINOR_UNITS}, "
            "such as 9050 for 90.50 dollars or 500 for 500 yen",
        )
    currency = arguments.get(tool.money.currency)
    if isinstance(currency, str):
        arguments[tool.money.currency] = currency = currency.strip().upper()
        try:
            exponent_of(currency)
        except ValueError:
            yield f"arguments.{tool.money.currency}", "must be an ISO 4217 code, such as USD"


def _explain(error: SchemaError) -> Iterator[Problem]:
    at = _path("arguments", error.absolute_path)
    schema: Any = error.schema
    given: Any = error.instance
    wanted: Any = error.validator_value
    match error.validator:
        case "required":
            yield from ((f"{at}.{name}", "is required") for name in wanted if name not in given)
        case "additionalProperties":
            known = schema.get("properties", {})
            hint = f"is not an argument; the arguments are {', '.join(known) or 'none'}"
            yield from ((f"{at}.{name}", hint) for name in given if name not in known)
        case "enum":
            yield at, f"must be one of {', '.join(map(str, wanted))}"
        case "type":
            yield at, f"must be of type {wanted}"
        case "maxLength":
            yield at, f"has {len(given)} characters; the most is {wanted}"
        case "pattern":
            yield at, f"must match {wanted}"
        case _:
            # The library's message quotes the value, which may be long.
            yield at, error.message.replace(repr(given), "the value", 1)
