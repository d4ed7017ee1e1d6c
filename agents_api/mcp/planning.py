"""Find the operations for a job, by the words they share with it."""

import math
import re
from collections import Counter
from functools import lru_cache
from typing import Any

from agents_api import operations
from agents_api.mcp.catalogue import OWN
from approvals.policy.menu import Caller
from approvals.tools.offering import offered_arguments
from approvals.values.states import Effect

MAX_OPERATIONS_DESCRIBED = 5
MAX_OTHERS_NAMED = 40
_NAME_WEIGHT = 3
_FILLER = frozenset(
    [
        "a",
        "an",
        "and",
        "by",
        "for",
        "in",
        "is",
        "it",
        "its",
        "of",
        "on",
        "one",
        "or",
        "that",
        "the",
        "this",
        "to",
        "what",
        "with",
    ]
)


def plan(caller: Caller, job: str) -> dict[str, Any]:
    granted = operations.granted_tools(caller).values()
    catalogue = [
        *(
            _entry(tool.name, tool.effect, tool.description, offered_arguments(tool))
            for tool in granted
        ),
        *(
            _entry(name, own.effect, own.tool.description or "", own.tool.input_schema)
            for name, own in OWN.items()
        ),
    ]
    scores = _scores(catalogue, job)
    ranked = sorted(catalogue, key=lambda entry: -scores[entry["tool"]])
    best = [entry for entry in ranked[:MAX_OPERATIONS_DESCRIBED] if scores[entry["tool"]]]
    others = [entry["tool"] for entry in ranked[len(best) :]]
    advice = (
        "Pass an operation's tool and arguments to the tool in its call_with."
        if best
        else "Nothing matches those words."
    )
    if others:
        advice += f" There are {len(others)} others: plan with a name to get its schema."
    return {"operations": best, "others": others[:MAX_OTHERS_NAMED], "next": advice}


def _entry(name: str, effect: Effect, description: str, arguments: Any) -> dict[str, Any]:
    return {
        "tool": name,
        "call_with": "read" if effect == Effect.READ else "write",
        "effect": effect.value,
        "description": description,
        "arguments": arguments,
    }


def _scores(catalogue: list[dict[str, Any]], job: str) -> dict[str, float]:
    """A word counts for more the fewer operations have it, and an exact name comes first."""
    wanted, named = _words(job), set(re.findall(r"[\w-]+", job.lower()))
    weights = {entry["tool"]: _weights(entry["tool"], entry["description"]) for entry in catalogue}
    spread = Counter(word for words in weights.values() for word in words)
    return {
        name: math.inf
        if name.lower() in named
        else sum(
            words[word] * math.log(1 + len(weights) / spread[word])
            for word in wanted & words.keys()
        )
        for name, words in weights.items()
    }


@lru_cache(maxsize=4096)
def _weights(name: str, description: str) -> dict[str, int]:
    # What a tool is not for would draw exactly the jobs that it should not get.
    purpose = description.partition("Not for")[0]
    return dict.fromkeys(_words(purpose), 1) | dict.fromkeys(_words(name), _NAME_WEIGHT)


def _words(text: str) -> set[str]:
    words = set(re.findall(r"[^\W_]+", text.lower())) - _FILLER
    return {re.sub(r"(?<=\w{3})(ies|ing|ed|es|e|s|y)$", "", word) for word in words}
