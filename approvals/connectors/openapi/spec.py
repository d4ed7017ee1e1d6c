"""An OpenAPI file as plain JSON values, and the `$ref`s within it. Nothing is ever fetched."""

import json
from pathlib import Path
from typing import Any

import yaml
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable

from approvals.connectors.openapi import json_yaml

MAX_SPEC_BYTES = 32 * 1024 * 1024
MAX_REFERENCE_HOPS = 32


class BadSpec(Exception):
    """Its text goes on from the file's name."""


class Dangling(BadSpec):
    """A `$ref` into the spec that points to nothing."""


class Spec:
    def __init__(self, document: Any) -> None:
        if not isinstance(document, dict) or not document.keys() & {"openapi", "swagger"}:
            raise BadSpec("it is not an OpenAPI description, which has `openapi` at its top")
        version = str(document.get("openapi", document.get("swagger")))
        if version.split(".")[:2] not in (["3", "0"], ["3", "1"]):
            raise BadSpec(f"it is version {version[:20]}: convert it to OpenAPI 3.0 or 3.1")
        self.paths = mapping(document.get("paths"), "paths")
        self._resolver = Registry[Any]().resolver_with_root(Resource.opaque(document))

    def target(self, reference: Any) -> Any:
        """What one `$ref` points to."""
        if not isinstance(reference, str):
            raise BadSpec("a $ref must be a string")
        if not reference.startswith("#"):
            raise BadSpec(
                f"$ref {reference[:200]} is in another document, and none is ever fetched: "
                "bundle the description into one file"
            )
        try:
            return self._resolver.lookup(reference).contents
        except (Unresolvable, ValueError, TypeError):
            raise Dangling(f"$ref {reference[:200]} points to nothing") from None

    def resolved(self, value: Any, what: str) -> dict[str, Any]:
        """The object, or the one that it refers to. Keys beside a `$ref` win."""
        found = mapping(value, what)
        for _ in range(MAX_REFERENCE_HOPS):
            if "$ref" not in found:
                return found
            beside = {key: held for key, held in found.items() if key != "$ref"}
            found = mapping(self.target(found["$ref"]), what) | beside
        raise BadSpec(f"the $ref of {what} leads round in a circle")


def mapping(value: Any, what: str) -> dict[str, Any]:
    if not isinstance(value, dict | None):
        raise BadSpec(f"{what} must be an object")
    return value or {}


def sequence(value: Any, what: str) -> list[Any]:
    if not isinstance(value, list | None):
        raise BadSpec(f"{what} must be a list")
    return value or []


def read_spec(path: Path) -> Spec:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise BadSpec(f"it cannot be read ({error.strerror})") from None
    if len(content) > MAX_SPEC_BYTES:
        raise BadSpec(f"it is over {MAX_SPEC_BYTES // 1024**2} MB: keep only the paths you need")
    return Spec(_parsed(content, is_json=path.suffix.lower() == ".json"))


def _parsed(content: bytes, *, is_json: bool) -> Any:
    """Both parsers take bytes, and tell UTF-8 from UTF-16 by the byte order mark."""
    try:
        return json.loads(content, parse_constant=str) if is_json else json_yaml.load(content)
    except json.JSONDecodeError as error:
        where = f"line {error.lineno}, column {error.colno}"
        raise BadSpec(f"it is not valid JSON ({where}: {error.msg})") from None
    except yaml.MarkedYAMLError as error:
        where = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise BadSpec(f"it is not valid YAML ({where}{error.problem})") from None
    except (UnicodeError, yaml.YAMLError):
        raise BadSpec("it is not text in UTF-8 or UTF-16") from None
    except ValueError as error:
        raise BadSpec(str(error)) from None
    except RecursionError:
        raise BadSpec("it is nested too deeply") from None
