"""Two changes to one person. Both hold, and where they set the same thing the later one wins."""

from typing import Any


def merged(base: Any, earlier: Any, later: Any) -> Any:
    """Of standings, or parts of them. The roles are one thing, and so is each currency's limit."""
    if later == base:
        return earlier
    if not all(isinstance(each, dict) for each in (base, earlier, later)):
        return later
    parts = {
        key: merged(base.get(key), earlier.get(key), later.get(key))
        for key in base | earlier | later
    }
    return {key: value for key, value in parts.items() if value is not None}


def left_of(base: Any, earlier: Any, later: Any) -> Any:
    """The earlier change, without whatever the later one sets too."""
    return merged(later, merged(base, earlier, later), base)
