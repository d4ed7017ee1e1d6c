"""YAML as OpenAPI means it: JSON's types only, so a date, `no` and `010` are all strings."""

import re
from typing import Any, ClassVar

import yaml

MAX_NESTING_LEVELS = 100
MAX_ALIASED_BYTES = 8 * 1024 * 1024

_TAG = "tag:yaml.org,2002:"
_PLAIN_SCALARS = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]*)?([eE][-+]?[0-9]+)?",
    "merge": r"<<",
}


class _Loader(yaml.CSafeLoader):
    yaml_implicit_resolvers: ClassVar[Any] = {  # type: ignore[misc]
        None: [(_TAG + tag, re.compile(rf"(?:{form})\Z")) for tag, form in _PLAIN_SCALARS.items()]
    }
    yaml_constructors: ClassVar[Any] = {
        tag: construct
        for tag, construct in yaml.CSafeLoader.yaml_constructors.items()
        if tag is None
        or tag.removeprefix(_TAG) in ("null", "bool", "int", "float", "str", "seq", "map")
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """A key is its text, so `200:` and `null:` are names."""
        self.flatten_mapping(node)
        if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=node.start_mark)
        return {key.value: self.construct_object(held, deep) for key, held in node.value}


def load(content: bytes) -> Any:
    _check_extent(content)
    try:
        return yaml.load(content, _Loader)
    except (KeyError, IndexError, TypeError):
        raise yaml.MarkedYAMLError(problem="a value does not fit its !!tag") from None


def _check_extent(content: bytes) -> None:
    """Before anything is built: a few lines of aliases can stand for gigabytes."""
    size_by_anchor: dict[str | None, int] = {}
    unfinished: list[tuple[str | None, int]] = []
    size = aliased = 0
    for event in yaml.parse(content, _Loader):
        size += 1
        if isinstance(event, yaml.ScalarEvent):
            size += len(event.value)
            size_by_anchor[event.anchor] = len(event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, size))
            if len(unfinished) > MAX_NESTING_LEVELS:
                raise ValueError(f"it is nested more than {MAX_NESTING_LEVELS} levels deep")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, began_at = unfinished.pop()
            size_by_anchor[anchor] = size - began_at
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in size_by_anchor:
                raise ValueError(f"the alias *{event.anchor} is undefined, or inside itself")
            size += size_by_anchor[event.anchor]
            aliased += size_by_anchor[event.anchor]
            if aliased > MAX_ALIASED_BYTES:
                most = MAX_ALIASED_BYTES // 1024**2
                raise ValueError(f"its YAML aliases come to over {most} MB once written out")
