"""What an agent may not send, whatever the schema says."""

import math
from collections.abc import Iterator
from typing import Any

from approvals.tools.json_schema.explaining import Problem
from approvals.values.redaction import MAX_EXACT_INTEGER, is_storable, storable

MAX_NESTING = 16


def unstorable(value: Any, at: str, *, secrets_too: bool, depth: int = 0) -> Iterator[Problem]:
    if depth > MAX_NESTING:
        yield at, f"is nested more than {MAX_NESTING} levels deep"
    elif isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            for part in (key, item):
                yield from unstorable(
                    part, f"{at}.{str(key)[:80]}", secrets_too=secrets_too, depth=depth + 1
                )
    elif isinstance(value, str) and not is_storable(value):
        yield at, "holds a NUL or half of a surrogate pair: remove it"
    elif isinstance(value, float) and not math.isfinite(value):
        yield at, "must be a finite number"
    elif isinstance(value, int | float) and abs(value) > MAX_EXACT_INTEGER:
        yield at, "is too large a number"
    elif secrets_too and isinstance(value, str | int | float) and storable(value) != value:
        yield at, "holds a card number or a secret: refer to it by id or by its last four digits"
