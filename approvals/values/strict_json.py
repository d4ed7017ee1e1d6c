"""JSON that is bounded, and that every parser would read the same way."""

import json
import math
from collections import Counter
from typing import Any

from approvals.values.errors import Refusal, TooLarge

MAX_NESTING = 32
MAX_VALUES = 10_000


def loads(text: str | bytes, most_values: int = MAX_VALUES) -> Any:
    """Raises ValueError if it is not JSON at all."""
    try:
        value = json.loads(
            text, object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
        )
    except RecursionError:
        raise _too_deep() from None
    check_extent(value, most_values)
    return value


def check_extent(value: Any, most_values: int = MAX_VALUES) -> None:
    items, count = [value], 0
    for _ in range(MAX_NESTING + 1):
        boxes = [item for item in items if isinstance(item, dict | list)]
        if not boxes:
            return
        items = [item for box in boxes for item in (box.values() if isinstance(box, dict) else box)]
        count += len(items)
        if count > most_values:
            raise TooLarge("too_large", f"A request may hold at most {most_values} values.")
    raise _too_deep()


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    unique = dict(pairs)
    if len(unique) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Refusal("invalid_json", f"The key {key[:80]!r} appears twice. Send it once.")
    return unique


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError("every number must be finite")
    return number


def _too_deep() -> Refusal:
    return Refusal("too_deep", f"A request may be nested at most {MAX_NESTING} levels deep.")
