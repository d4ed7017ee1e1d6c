"""What a JSON Schema allows in one place, boiled down to what an input needs to know."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.tools.json_schema.structure import UNIONS, item_schema, parts, type_of, types_of
from approvals.tools.json_schema.unions import choices_of

LONG_TEXT_CHARACTERS = 300


@dataclass(frozen=True)
class Shape:
    """The branches of a union are merged. Validation says whether a mixture fits one of them."""

    schema: Any

    @cached_property
    def types(self) -> set[str]:
        return types_of(self.schema) - {"null"}

    @property
    def is_open(self) -> bool:
        """Whether it takes anything, so that only a value can tell which input fits."""
        return self.types >= {"object", "array", "string"}

    @property
    def is_nullable(self) -> bool:
        listed = _choices(self.schema)
        return "null" in types_of(self.schema) and (listed is None or None in listed)

    @cached_property
    def choices(self) -> list[Any]:
        return [one for one in _choices(self.schema) or () if one is not None]

    @property
    def is_long_text(self) -> bool:
        is_prose = not (self.keyword("pattern") or self.keyword("format"))
        return is_prose and (self.keyword("maxLength") or 0) > LONG_TEXT_CHARACTERS

    @cached_property
    def fields(self) -> dict[str, "Shape"]:
        declared: dict[str, list[Any]] = {}
        for part in parts(self.schema):
            for name, field in part.get("properties", {}).items():
                declared.setdefault(name, []).append(field)
        return {name: _either(forms) for name, forms in declared.items()}

    @cached_property
    def required(self) -> set[str]:
        return _required(self.schema)

    def field(self, name: str) -> "Shape":
        return self.fields.get(name) or Shape(self.keyword("additionalProperties") or True)

    def item(self, position: int) -> "Shape":
        forms = [item_schema(part, position) for part in parts(self.schema)]
        return _either([form for form in forms if form is not None] or [True])

    def keyword(self, name: str) -> Any:
        return next((part[name] for part in parts(self.schema) if name in part), None)

    def narrowed_to(self, value: Any) -> set[str]:
        """The types to offer: a value that is there keeps its own, if there is a choice."""
        own = type_of(value)
        if own not in self.types:
            return {"string"} if self.is_open else self.types
        return self.types & {"integer", "number"} if own in ("integer", "number") else {own}


def _either(forms: list[Any]) -> Shape:
    # A form that only adds a bound or a description would make any type seem allowed.
    typed = [form for form in forms if not Shape(form).is_open] or forms
    return Shape(typed[0] if len(typed) == 1 else {"anyOf": typed})


def _choices(schema: Any) -> list[Any] | None:
    """None unless every value that it allows is listed."""
    if not isinstance(schema, dict):
        return None
    if listed := choices_of(schema):
        return listed
    if types_of(schema) <= {"boolean", "null"}:
        flags = [True, False] if "boolean" in types_of(schema) else []
        return [*flags, *([None] if "null" in types_of(schema) else [])]
    for keyword in UNIONS:
        branches = [_choices(branch) for branch in schema.get(keyword, ())]
        if branches and None not in branches:
            return list({repr(one): one for branch in branches for one in branch or ()}.values())
    return next(filter(None, map(_choices, schema.get("allOf", ()))), None)


def _required(schema: Any) -> set[str]:
    if not isinstance(schema, dict):
        return set()
    names = set(schema.get("required", ())).union(*map(_required, schema.get("allOf", ())))
    for keyword in UNIONS:
        if objects := [one for one in schema.get(keyword, ()) if "object" in types_of(one)]:
            names |= set.intersection(*map(_required, objects))
    return names
