"""An upstream's schema, written out as far as a menu has room for and still enforced in full.

Where it is cut, a stub gives the type, and its `$ref` leads to the rest under `$defs`. Validation
follows that reference. Menus leave it out.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

from jsonschema import Draft202012Validator

from approvals.tools.json_schema.drafts import respelled, with_nullable_spelled_out
from approvals.tools.json_schema.finishing import as_arguments, check
from approvals.tools.json_schema.references import NOTES, Document, Unusable, merged
from approvals.tools.json_schema.structure import (
    COMBINATORS,
    type_names,
    types_of,
    with_subschemas,
)

Schema = dict[str, Any]

# Objects inside objects, the arguments themselves being the first.
MAX_MENU_LEVELS = 8
MIN_MENU_LEVELS = 3
# How often a recursive definition is written out along one path.
MAX_MENU_REPEATS = 3
# A larger schema loses levels until it fits, or has only MIN_MENU_LEVELS.
MAX_MENU_BYTES = 24 * 1024
MAX_SCHEMA_BYTES = 4 * 1024 * 1024
CUT_NOTE = "Its fields are not listed here, but they are checked."

_REFERENCES = ("$ref", "$dynamicRef")
_KEPT = {*Draft202012Validator.VALIDATORS, "then", "else", "minContains", "maxContains", "nullable"}
_SAME_VALUE = (*COMBINATORS, "if", "then", "else", "not", "dependentSchemas")
_NOTE_TYPES = {"title": str, "description": str, "examples": list, "default": object}


class _Cut(Exception):
    """The value that is being written out lies too deep."""


class _TooLarge(Exception):
    pass


@dataclass(frozen=True)
class _Place:
    # What `#` means here.
    base: Schema
    levels: int
    with_notes: bool
    # The ids of the definitions that are being written out: all, and those for this very value.
    inside: tuple[int, ...] = ()
    here: tuple[int, ...] = ()


def flattened(written: Schema) -> Schema:
    """As a tool's finished arguments. Raises Unusable."""
    try:
        schema = _Flattener(written).whole()
        json.dumps(schema, ensure_ascii=False, allow_nan=False).encode()
    except _TooLarge:
        raise Unusable(f"it comes to more than {MAX_SCHEMA_BYTES // 2**20} MB") from None
    except RecursionError:
        raise Unusable("it is nested too deeply") from None
    except Unusable:
        raise
    except (TypeError, ValueError):
        raise Unusable("not a JSON Schema: a keyword holds the wrong kind of value") from None
    if "object" not in types_of(schema):
        raise Unusable('it must have type = "object"')
    # Closing a schema that declares nothing would leave no way to pass an argument.
    is_silent = not {"properties", *COMBINATORS} & schema.keys()
    opened = {"additionalProperties": True} if is_silent else {}
    schema = as_arguments(opened | schema | {"type": "object"})
    undeclared: Schema = {
        n: {} for n in schema.get("required", ()) if n not in schema["properties"]
    }
    return schema | {"properties": schema["properties"] | undeclared}


def without_references(schema: Any) -> Any:
    if not isinstance(schema, dict):
        return schema
    own = {key: held for key, held in schema.items() if key not in ("$ref", "$defs")}
    return with_subschemas(own, without_references)


class _Flattener:
    def __init__(self, written: Schema) -> None:
        self._document = Document(written)
        self._levels_read: dict[int, tuple[Schema, Schema, int]] = {}
        self._stubs: list[tuple[Schema, str, Schema, Schema]] = []
        self._bytes_left = 0

    def whole(self) -> Schema:
        schema, rest = self._for_the_menu(), {}
        self._bytes_left = MAX_SCHEMA_BYTES
        # Writing out one definition may add stubs to this list.
        for stub, name, source, base in self._stubs:
            if name not in rest:
                rest[name] = self._write(source, _Place(base, levels=1, with_notes=False))
            if (types := types_of(rest[name])) and types != types_of(True):
                names = type_names(types)
                stub["type"] = names[0] if len(names) == 1 else names
        return schema | {"$defs": rest} if rest else schema

    def _for_the_menu(self) -> Schema:
        for levels in range(MAX_MENU_LEVELS, MIN_MENU_LEVELS, -1):
            with suppress(_TooLarge):
                return self._attempt(levels, MAX_MENU_BYTES)
        return self._attempt(MIN_MENU_LEVELS, MAX_SCHEMA_BYTES)

    def _attempt(self, levels: int, most_bytes: int) -> Schema:
        root = self._document.root
        self._stubs, self._bytes_left = [], most_bytes
        return dict(self._write(root, _Place(root, levels, True, (id(root),), (id(root),))))

    def _write(self, schema: Any, at: _Place) -> Any:
        if not isinstance(schema, dict):
            return schema
        if not str(schema.get("$id", "#")).startswith("#"):
            at = replace(at, base=schema)
        rules, notes, size = self._one_level(schema)
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise _TooLarge
        if rules.get("properties") and not at.levels:
            raise _Cut
        below = replace(at, levels=at.levels - bool(rules.get("properties")), here=())
        same = {key: held for key, held in rules.items() if key in _SAME_VALUE}
        inner = {key: held for key, held in rules.items() if key not in _SAME_VALUE}
        own = (
            with_subschemas(inner, lambda one: self._write_or_cut(one, below))
            | with_subschemas(same, lambda one: self._write(one, at))
            | (notes if at.with_notes else {})
        )
        if len(own.get("allOf", ())) == 1:
            own = merged(own, own.pop("allOf")[0])
        for keyword in _REFERENCES:
            if keyword in own:
                own = merged(own, self._follow(str(own.pop(keyword)), at))
        return with_nullable_spelled_out(own)

    def _follow(self, reference: str, at: _Place) -> Any:
        target, base = self._document.follow(reference, at.base)
        if id(target) in at.here:
            raise Unusable(f"$ref {reference} is defined as itself")
        if at.inside.count(id(target)) >= MAX_MENU_REPEATS:
            raise _Cut
        inside, here = (*at.inside, id(target)), (*at.here, id(target))
        return self._write(target, replace(at, base=base, inside=inside, here=here))

    def _write_or_cut(self, schema: Any, at: _Place) -> Any:
        with suppress(_Cut):
            return self._write(schema, at)
        rules, notes, _ = self._one_level(schema)
        # Named by what it says, so that every use of one definition shares it.
        name = hashlib.sha256(json.dumps([rules, at.base.get("$id")]).encode()).hexdigest()[:16]
        stub = {"$ref": f"#/$defs/{name}"}
        if at.with_notes:
            stub["description"] = f"{notes.get('description', '')} {CUT_NOTE}".lstrip()
        self._stubs.append((stub, name, schema, at.base))
        return stub

    def _one_level(self, schema: Schema) -> tuple[Schema, Schema, int]:
        """Its checked rules, its notes, and the bytes that they take without what they hold."""
        if id(schema) not in self._levels_read:
            rules = {key: held for key, held in respelled(schema).items() if key in _KEPT}
            # Draft 3 said `required: true` on the field itself. No later validator heeds that.
            if isinstance(rules.get("required"), bool):
                del rules["required"]
            notes = {
                key: held
                for key, held in schema.items()
                if key in NOTES and isinstance(held, _NOTE_TYPES.get(key, bool))
            }
            shallow = with_subschemas(rules, lambda one: True if isinstance(one, dict) else one)
            self._levels_read[id(schema)] = rules, notes, len(str(shallow)) + len(str(notes))
            _check_level(json.dumps(_nameless(shallow)))
        return self._levels_read[id(schema)]


def _nameless(level: Schema) -> Schema:
    """Without the names that make it unlike every other level, and that no check looks at."""
    level = {key: held for key, held in level.items() if key not in _REFERENCES}
    if isinstance(fields := level.get("properties"), dict):
        level["properties"] = {name: field for name, field in fields.items() if field is not True}
    return level


# Checking is slow, and a large specification has only a few hundred different levels.
@lru_cache(maxsize=4096)
def _check_level(text: str) -> None:
    check(json.loads(text))
