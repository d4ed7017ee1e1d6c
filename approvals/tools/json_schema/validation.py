"""jsonschema, with every keyword replaced whose cost could explode or whose answer is off."""

import time
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import Draft202012Validator, ValidationError, validators

from approvals.tools.json_schema import patterns, string_formats
from approvals.tools.json_schema.structure import COMBINATORS, item_schema

MAX_CHECK_SECONDS = 3

Schema = dict[str, Any]
Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Schema], Iterable[ValidationError]]

_SIZE_LIMITS: dict[type, str] = {str: "maxLength", list: "maxItems", dict: "maxProperties"}
_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class TooCostly(Exception):
    """The check was given up, so the value is neither valid nor invalid. Its text says why."""


class Validator:
    """Checks values against a finished schema."""

    def __init__(self, schema: Any, *, formats: bool = True, fills_defaults: bool = True) -> None:
        self.fills_defaults = fills_defaults
        self._library = (_WithFormats if formats else _WithoutFormats)(schema)

    def is_valid(self, value: Any, part: Any = None) -> bool:
        """What cannot be checked in time does not pass."""
        try:
            with time_limit():
                return self.fits(value, self._library.schema if part is None else part)
        except TooCostly:
            return False

    def fits(self, value: Any, schema: Any) -> bool:
        """Whether a value is valid under any one part of the schema."""
        return _fits(self._library, value, schema)

    def errors(self, value: Any, schema: Any) -> Errors:
        errors: Errors = self._library.descend(value, schema)
        return errors


@contextmanager
def time_limit(seconds: float | None = None) -> Iterator[None]:
    """Bounds the processor time of the checks inside, which then raise TooCostly."""
    token = _deadline.set(time.thread_time() + (seconds or MAX_CHECK_SECONDS))
    try:
        yield
    finally:
        _deadline.reset(token)


def check_time() -> None:
    if (deadline := _deadline.get()) and time.thread_time() > deadline:
        raise TooCostly("took too long to check against the schema")


def is_oversized(value: Any, schema: Schema) -> bool:
    limit = schema.get(_SIZE_LIMITS.get(type(value), ""))
    return limit is not None and len(value) > limit


def named_schemas(schema: Schema, name: str) -> list[Any]:
    """What `properties` and `patternProperties` say of one field."""
    by_pattern = schema.get("patternProperties", {}).items()
    found = [field for pattern, field in by_pattern if _matches(pattern, name)]
    return [schema["properties"][name], *found] if name in schema.get("properties", {}) else found


def _matches(pattern: str, text: str) -> bool:
    check_time()
    try:
        return patterns.matches(pattern, text)
    except TimeoutError:
        raise TooCostly(f"took too long to check against the pattern {pattern}") from None


def _fits(validator: Any, value: Any, schema: Any) -> bool:
    return next(validator.descend(value, schema), None) is None


def _identity(value: Any) -> Hashable:
    """Equal exactly when JSON Schema calls two values equal: 1 is 1.0, and is not true."""
    if isinstance(value, dict):
        return frozenset((name, _identity(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(map(_identity, value))
    # As text, whose hashes nobody can make collide.
    return repr(int(value) if isinstance(value, float) and value.is_integer() else value)


def _pattern(validator: Any, pattern: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not _matches(pattern, value):
        yield ValidationError("does not match")


def _format(validator: Any, name: str, value: Any, schema: Schema) -> Errors:
    if isinstance(value, str) and not string_formats.conforms(value, name):
        yield ValidationError("is not in its format")


def _enum(validator: Any, choices: list[Any], value: Any, schema: Schema) -> Errors:
    # Python's own search is fast, but takes true for 1, so look on from where it stops.
    start = choices.index(value) if value in choices else len(choices)
    if _identity(value) not in map(_identity, islice(choices, start, None)):
        yield ValidationError("is not among the choices")


def _multiple_of(validator: Any, step: float, value: Any, schema: Schema) -> Errors:
    # As the decimals that were written: in binary, 19.99 is no multiple of 0.01.
    if validator.is_type(value, "number") and not _is_multiple(value, step):
        yield ValidationError("is not a multiple")


def _is_multiple(number: float, step: float) -> bool:
    try:
        return Fraction(str(number)) % Fraction(str(step)) == 0
    except ValueError:
        return False


def _unique_items(validator: Any, wanted: bool, value: Any, schema: Schema) -> Errors:
    if wanted and isinstance(value, list) and len(set(map(_identity, value))) < len(value):
        yield ValidationError("repeats an item")


def _any_of(validator: Any, branches: list[Any], value: Any, schema: Schema) -> Errors:
    # The library would gather every error of every branch.
    if not any(_fits(validator, value, branch) for branch in branches):
        yield ValidationError("fits no branch")


def _one_of(validator: Any, branches: list[Any], value: Any, schema: Schema) -> Errors:
    fitting = (branch for branch in branches if _fits(validator, value, branch))
    if len(list(islice(fitting, 2))) != 1:
        yield ValidationError("does not fit exactly one branch")


def _pattern_properties(validator: Any, fields: Schema, value: Any, schema: Schema) -> Errors:
    for name in value if isinstance(value, dict) else ():
        for field in named_schemas({"patternProperties": fields}, name):
            yield from validator.descend(value[name], field, path=name)


def _additional_properties(validator: Any, rest: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        others = (name for name in value if not named_schemas(schema, name))
        yield from _check_others(validator, rest, value, others)


def _unevaluated_properties(validator: Any, rest: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, dict):
        applied = list(_applied(validator, value, schema | {"unevaluatedProperties": None}))
        takes_all = ("additionalProperties", "unevaluatedProperties")
        if all(part.get(keyword) is None for part in applied for keyword in takes_all):
            others = (n for n in value if not any(named_schemas(part, n) for part in applied))
            yield from _check_others(validator, rest, value, others)


def _unevaluated_items(validator: Any, rest: Any, value: Any, schema: Schema) -> Errors:
    if isinstance(value, list):
        applied = list(_applied(validator, value, schema | {"unevaluatedItems": None}))
        others = (
            position
            for position, item in enumerate(value)
            if not any(
                item_schema(part, position) is not None
                or part.get("unevaluatedItems") is not None
                or _fits(validator, item, part.get("contains", False))
                for part in applied
            )
        )
        yield from _check_others(validator, rest, value, others)


def _check_others(validator: Any, rest: Any, value: Any, others: Iterable[Any]) -> Errors:
    for step in others:
        if rest is False:
            yield ValidationError("is not declared", path=[step])
        else:
            yield from validator.descend(value[step], rest, path=step)


def _applied(validator: Any, value: Any, schema: Any) -> Iterator[Schema]:
    """The schema, and those combined with it that hold for this value."""
    if not isinstance(schema, dict):
        return
    yield schema
    inner = [one for keyword in COMBINATORS for one in schema.get(keyword, ())]
    if "if" in schema:
        outcome = "then" if _fits(validator, value, schema["if"]) else "else"
        inner += [schema["if"], schema.get(outcome, True)]
    if isinstance(value, dict):
        inner += [one for name, one in schema.get("dependentSchemas", {}).items() if name in value]
    for one in inner:
        if _fits(validator, value, one):
            yield from _applied(validator, value, one)


def _bounded(name: str, keyword: Keyword) -> Keyword:
    def check(validator: Any, wanted: Any, value: Any, schema: Schema) -> Iterable[ValidationError]:
        check_time()
        # What is too large is refused for that alone, before anything looks inside it.
        if name not in ("type", *_SIZE_LIMITS.values()) and is_oversized(value, schema):
            return ()
        return keyword(validator, wanted, value, schema)

    return check


_KEYWORDS: dict[str, Any] = {
    **Draft202012Validator.VALIDATORS,
    "pattern": _pattern,
    "format": _format,
    "enum": _enum,
    "multipleOf": _multiple_of,
    "uniqueItems": _unique_items,
    "anyOf": _any_of,
    "oneOf": _one_of,
    "patternProperties": _pattern_properties,
    "additionalProperties": _additional_properties,
    "unevaluatedProperties": _unevaluated_properties,
    "unevaluatedItems": _unevaluated_items,
}
_WithFormats: Any = validators.extend(  # type: ignore[no-untyped-call]
    Draft202012Validator, {name: _bounded(name, keyword) for name, keyword in _KEYWORDS.items()}
)
_WithoutFormats: Any = validators.extend(_WithFormats, {"format": lambda *_: ()})  # type: ignore[no-untyped-call]
