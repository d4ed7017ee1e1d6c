"""Say what is wrong with a value so that a model can mend it, without quoting the value."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

from jsonschema import ValidationError

from approvals.tools.json_schema.string_formats import example_of
from approvals.tools.json_schema.structure import parts, type_names, types_of
from approvals.tools.json_schema.unions import choices_of, meant_for, tags_of, wrong_tags
from approvals.tools.json_schema.validation import Validator

# The dotted path of a value, and what is wrong with it.
Problem = tuple[str, str]

MAX_BRANCHES_EXPLAINED = 4

_RULES = {
    "pattern": "must match {}",
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "uniqueItems": "must not hold the same item twice",
}
_UNITS = {"Length": "characters", "Items": "items", "Properties": "fields"}


def problems(validator: Validator, value: Any, schema: Any, at: str) -> Iterator[Problem]:
    for error in validator.errors(value, schema):
        yield from _explain(validator, error, ".".join([at, *map(str, error.absolute_path)]))


def _explain(validator: Validator, error: ValidationError, at: str) -> Iterator[Problem]:
    schema: Any = error.schema
    given: Any = error.instance
    wanted: Any = error.validator_value
    if "propertyNames" in error.schema_path and isinstance(given, str):
        at = f"{at}.{given} (its name)"
    match keyword := str(error.validator):
        case "required":
            yield from ((f"{at}.{name}", "is required") for name in wanted if name not in given)
        case "additionalProperties" | "unevaluatedProperties":
            known = dict.fromkeys(n for part in parts(schema) for n in part.get("properties", ()))
            names = [*known, *(f"any matching {p}" for p in schema.get("patternProperties", ()))]
            yield at, f"is not an argument; the arguments are {', '.join(names) or 'none'}"
        case "anyOf" | "oneOf":
            yield from _explain_union(validator, given, wanted, at)
        case "enum" | "const":
            yield at, _must_be(wanted if keyword == "enum" else [wanted])
        case "type":
            yield at, f"must be of type {' or '.join(type_names(types_of({'type': wanted})))}"
        case "format":
            yield at, f"must be a valid {wanted}, such as {example_of(wanted)}"
        case "not":
            yield at, f"must not fit {json.dumps(wanted)}" if wanted else "must be left out"
        case _ if keyword[:3] in ("min", "max") and keyword[3:] in _UNITS:
            bound = "most" if keyword.startswith("max") else "least"
            yield at, f"has {len(given)} {_UNITS[keyword[3:]]}; the {bound} is {wanted}"
        case _ if keyword in _RULES:
            yield at, _RULES[keyword].format(wanted)
        case "items":
            yield at, f"has {len(given)} items; the most is {len(schema.get('prefixItems', ()))}"
        case _ if schema is False:
            yield at, "holds a value where the schema allows none"
        case _:
            yield at, error.message.replace(repr(given), "the value", 1)


def _explain_union(
    validator: Validator, value: Any, branches: list[Any], at: str
) -> Iterator[Problem]:
    if any(validator.fits(value, branch) for branch in branches):
        yield at, "fits more than one of its forms, and must fit exactly one"
        return
    meant = meant_for(value, branches)
    if len(meant) == 1:
        yield from problems(validator, value, meant[0], at)
    elif tag := _tag_to_mend(value, branches):
        choices = [tags[tag] for tags in map(tags_of, branches) if tag in tags]
        yield f"{at}.{tag}", _must_be(choices)
    elif meant and all(map(choices_of, meant)):
        yield at, _must_be([choice for branch in meant for choice in choices_of(branch)])
    elif meant:
        firsts = (next(problems(validator, value, branch, at)) for branch in meant)
        ways = (f"{field.removeprefix(at).lstrip('.')} {words}".strip() for field, words in firsts)
        yield at, f"fits none of its forms: {', or '.join(islice(ways, MAX_BRANCHES_EXPLAINED))}"
    else:
        names = type_names(types_of({"anyOf": branches}))
        yield at, f"must be of type {' or '.join(names)}" if names else "must be left out"


def _tag_to_mend(value: Any, branches: list[Any]) -> str | None:
    """The field that tells the branches apart, if it is missing or names none of them."""
    tagged = [branch for branch in branches if "object" in types_of(branch)]
    if not tagged or not isinstance(value, dict):
        return None
    for name in tags_of(tagged[0]):
        missing = name not in value and all(name in tags_of(branch) for branch in tagged)
        if missing or all(name in wrong_tags(value, branch) for branch in tagged):
            return name
    return None


def _must_be(choices: list[Any]) -> str:
    words = [choice if isinstance(choice, str) else json.dumps(choice) for choice in choices]
    return f"must be {'one of ' if len(words) > 1 else ''}{', '.join(words)}"
