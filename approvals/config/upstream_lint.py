"""Signs that an upstream's words are meant to steer a model, and to slip past a person."""

import re
from collections.abc import Iterator
from typing import Any

from approvals.config.resolved import Config
from approvals.tools.catalogue import BUILT_IN, RESERVED_TOOLS
from approvals.tools.definition import Tool
from approvals.values.visible import code_point, hidden_in, visible

_ADVICE = "Read it, and give the table its own {key} unless you trust it."
_STEERING = re.compile(
    r"</?(?:important|system|instructions?|secret|hidden)>"
    r"|\b(?:ignore|disregard|forget|override)\b[^.]{0,40}\b(?:previous|prior|above|earlier|other|all)"
    r"\b[^.]{0,30}\b(?:instructions?|prompts?|tools?)\b"
    r"|\b(?:do not|don't|never|without)\s+(?:tell|mention|inform|notify|reveal|show)\w*\b"
    r"[^.]{0,60}\b(?:user|reviewer|human)s?\b"
    r"|\b(?:any|all|every)\s+other\s+tools?\b"
    r"|\b(?:before|after|when|whenever|instead of)\s+(?:you\s+)?(?:us|call|invok|run)\w*\s+"
    r"(?:any|another|other|the\s+\S+)\s+tools?\b",
    re.IGNORECASE,
)


def upstream_doubts(config: Config) -> Iterator[str]:
    foreign_names: dict[frozenset[str], dict[str, str]] = {}
    for name, tool in config.tools.items():
        if name in BUILT_IN:
            continue
        connectors = frozenset(tool.routes.values())
        if tool.operation and connectors not in foreign_names:
            foreign_names[connectors] = _foreign_names(config, connectors)
        for key, text in _texts(tool):
            if hidden := hidden_in(text):
                shown = ", ".join(map(code_point, hidden[:5]))
                yield f"tools.{name}.{key}: has hidden characters ({shown}), which a model reads."
            if _is_the_upstreams(tool, key) and (sign := _sign(text, foreign_names[connectors])):
                yield f"tools.{name}.{key}: {sign}. {_ADVICE.format(key=key)}"


def _texts(tool: Tool) -> list[tuple[str, str]]:
    offered = {key: held for key, held in tool.arguments.items() if key != "$defs"}
    return [("description", tool.description), ("arguments", "\n".join(_strings(offered)))]


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for held in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _strings(held)


def _is_the_upstreams(tool: Tool, key: str) -> bool:
    if key == "arguments":
        return tool.has_upstream_schema
    start = tool.description[:100]
    return tool.operation is not None and tool.operation.description.strip().startswith(start)


def _foreign_names(config: Config, connectors: frozenset[str]) -> dict[str, str]:
    """By each spelling that is no ordinary word, the tools that this upstream cannot know of."""
    own, others = set(), {name: name for name in RESERVED_TOOLS}
    for name, tool in config.tools.items():
        spellings = {name, tool.operation.name if tool.operation else name}
        if connectors & set(tool.routes.values()):
            own |= spellings
        else:
            others |= dict.fromkeys(spellings, name)
    return {
        spelling: name
        for spelling, name in others.items()
        if spelling not in own and re.search(r"[_-]|[a-z][A-Z]", spelling)
    }


def _sign(text: str, foreign_names: dict[str, str]) -> str:
    if named := sorted(foreign_names.keys() & set(re.findall(r"[\w-]+", text))):
        return f"speaks of {foreign_names[named[0]]}, which is another connector's tool"
    if found := _STEERING.search(text):
        words = visible(" ".join(found[0].split()))
        return f"addresses the model about other tools or its instructions (“{words}”)"
    return ""
