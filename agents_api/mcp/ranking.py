"""How well each operation fits a job, by the words they share. No model is asked."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from agents_api.mcp.vocabulary import meanings, stems

# What a word counts for, by where it stands.
_IN_NAME, _IN_FIRST_SENTENCE, _ELSEWHERE = 3.0, 1.5, 0.6
_FOR_A_RELATED_WORD = 0.8
_IF_DEPRECATED = 0.5


@dataclass(frozen=True)
class Described:
    name: str
    description: str
    argument_names: tuple[str, ...]


def scores(operations: Sequence[Described], job: str) -> dict[str, float]:
    """A word counts for more the fewer operations have it, and an exact name comes first."""
    wanted, named = meanings(job), set(re.findall(r"[\w-]+", job.lower()))
    spread = Counter(stem for one in operations for stem in _weights(one))
    # Related words share one rarity, or the oddest way to say a common thing would win.
    rarities = [
        math.log(1 + len(operations) / max(1, *(spread[stem] for stem in own | related)))
        for own, related in wanted
    ]
    heard = {stem for own, related in wanted for stem in own | related}

    def score(one: Described) -> float:
        weights, name = _weights(one), stems(one.name)
        total = sum(
            rarity * max(_best(weights, own), _FOR_A_RELATED_WORD * _best(weights, related))
            for (own, related), rarity in zip(wanted, rarities, strict=True)
        )
        # A name with words that the job lacks is about something more special than was asked for.
        total *= 1 + len(name & heard) / max(1, len(name))
        is_deprecated = one.description.lower().lstrip("*_[( ").startswith("deprecated")
        return total * _IF_DEPRECATED if is_deprecated else total

    return {one.name: math.inf if one.name in named else score(one) for one in operations}


def _best(weights: dict[str, float], among: frozenset[str]) -> float:
    return max((weights.get(stem, 0) for stem in among), default=0)


@lru_cache(maxsize=4096)
def _weights(one: Described) -> dict[str, float]:
    # What a tool is not for would draw exactly the jobs that it should not get.
    purpose = re.sub(r"\]\(\S{1,300}\)", " ", one.description.partition("Not for")[0])
    first_sentence = re.split(r"\.\s|\n\n", purpose, maxsplit=1)[0]
    return (
        dict.fromkeys(stems(" ".join([purpose, *one.argument_names])), _ELSEWHERE)
        | dict.fromkeys(stems(first_sentence), _IN_FIRST_SENTENCE)
        | dict.fromkeys(stems(one.name), _IN_NAME)
    )
