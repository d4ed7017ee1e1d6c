"""Give a spreadsheet's rows keys that do not depend on the file, so that none is paid twice.

A row's key comes from its Key column or, with none, from its arguments. So it is the same however
the file is saved or sorted, and whoever uploads it.
"""

import json
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple

from django.utils.crypto import salted_hmac

from approvals.agents.batch_view import latest
from approvals.agents.keys import key_digest
from approvals.models import Action
from approvals.models.batches import BatchRow
from approvals.policy.menu import Caller
from approvals.policy.warnings import MAYBE_SENT
from approvals.tools.amounts import money_of
from approvals.tools.definition import Tool
from approvals.values.errors import Invalid
from approvals.values.money import Money
from approvals.values.paths import split
from approvals.values.redaction import is_storable, storable_text
from approvals.values.states import State

MAX_ROW_KEY_LENGTH = 150

# A failed action is not among them, since its provider may yet say that it went through.
_NEVER_SENT = (State.REJECTED, State.EXPIRED, State.CANCELLED)
_KEY_IS_USED = "An earlier upload used its key with other values. If it is new, change its key."


class Row(NamedTuple):
    number: int
    arguments: dict[str, Any]
    # As the file gives it, until `sort_out` puts the idempotency key here.
    key: str = ""
    summary: str = ""


class Earlier(NamedTuple):
    number: int
    # Empty while that row of the other batch is still to be checked.
    action_id: str
    state: str


class Sorted(NamedTuple):
    new: list[Row]
    # Asked for before, and left out.
    repeated: list[Earlier]
    # Asked for before but never sent, and so among the new ones.
    revived: list[Earlier]
    # Each new row that has no key and equals an earlier one, with that one's number.
    twins: list[tuple[int, int]]


def checked_row_key(key: str) -> str:
    if len(key) > MAX_ROW_KEY_LENGTH or not is_storable(key):
        raise Invalid("invalid_key", f"A key has at most {MAX_ROW_KEY_LENGTH} ordinary characters.")
    # One that looks like a card number is not stored, and masked it would equal other keys.
    return key if storable_text(key) == key else _keyed_digest(key)


def refuse_rows(problems: list[tuple[int, str]], *, is_all: bool = True) -> None:
    if problems:
        count = len({number for number, _ in problems})
        rows = "One row needs" if count == 1 else f"{count:,} rows need"
        rows = rows if is_all else f"At least {rows}"
        raise Invalid("invalid_rows", f"{rows} correcting.", rows=sorted(problems))


def known_money(tool: Tool, arguments: dict[str, Any]) -> Money | None:
    """None too if only the provider knows the amount or its currency."""
    try:
        return money_of(tool, arguments, {})
    except ValueError:
        return None


def sort_out(caller: Caller, tool: Tool, rows: list[Row]) -> Sorted:
    """Only a forecast: the keys are what stops a double, if two uploads race."""
    left, twins = _keyed(tool, rows)
    # Before the actions, so that a row which is staged meanwhile is in one or the other.
    unchecked = BatchRow.objects.filter(
        batch__agent=caller.agent, batch__checked_at=None, status=BatchRow.Status.WAITING
    )
    waiting = dict(unchecked.values_list("item__idempotency_key", "item__arguments"))
    new, repeated, problems = [], [], []
    revived: dict[int, Earlier] = {}
    attempt = 1
    while left:
        keyed = [row._replace(key=f"{tool.name}:{attempt}:{row.key}") for row in left]
        staged, again = _staged(caller, keyed), []
        for row, as_keyed in zip(left, keyed, strict=True):
            action = staged.get(as_keyed.key)
            if not action and as_keyed.key not in waiting:
                new.append(as_keyed)
            elif action and _was_never_sent(action):
                revived[row.number] = Earlier(row.number, action.id, action.state)
                again.append(row)
            elif row.key.startswith("key:") and not _is_same(
                row, action, waiting.get(as_keyed.key), tool
            ):
                problems.append((row.number, _KEY_IS_USED))
            elif action:
                repeated.append(Earlier(row.number, action.id, action.state))
            else:
                repeated.append(Earlier(row.number, "", ""))
        left, attempt = again, attempt + 1
    refuse_rows(problems)
    numbers = {row.number for row in new}
    return Sorted(
        sorted(new, key=lambda row: row.number),
        sorted(repeated),
        sorted(one for one in revived.values() if one.number in numbers),
        [pair for pair in twins if pair[0] in numbers],
    )


def _keyed(tool: Tool, rows: list[Row]) -> tuple[list[Row], list[tuple[int, int]]]:
    keyed, twins, problems = [], [], []
    first: dict[str, int] = {}
    seen: Counter[str] = Counter()
    for row in rows:
        if row.key:
            # Saving a CSV file again from a spreadsheet turns 007 into 7.
            key = f"key:{row.key.lstrip('0') if row.key.isdecimal() else row.key.lower()}"
        else:
            key = f"row:{_digest(tool, row)}"
        seen[key] += 1
        if first.setdefault(key, row.number) != row.number:
            if row.key:
                problems.append((row.number, f"Row {first[key]} has the same key. Change one."))
            twins.append((row.number, first[key]))
        keyed.append(row._replace(key=key if row.key else f"{key}:{seen[key]}"))
    refuse_rows(problems)
    return keyed, twins


def _digest(tool: Tool, row: Row) -> str:
    """Without the fixed arguments, which may change while the file does not."""
    chosen, _ = split(row.arguments, [one.path for one in tool.fixed])
    return _keyed_digest(json.dumps(chosen, sort_keys=True))


def _keyed_digest(text: str) -> str:
    """Keyed, so that what outlives an erasure cannot confirm a guess at what was erased."""
    return salted_hmac("secondkey.upload", text, algorithm="sha256").hexdigest()[:32]


def _staged(caller: Caller, rows: list[Row]) -> dict[str, Action]:
    keys = {key_digest(caller.agent.name, "", row.key, caller.namespace): row.key for row in rows}
    actions = Action.objects.filter(key_digest__in=list(keys)).select_related("personal")
    wanted = actions.only(
        *("key_digest", "state", "first_sent_at", "warnings", "amends"),
        *("public_arguments", "personal__arguments"),
    )
    # A row stands as whatever a reviewer has put in its place.
    return {keys[action.key_digest]: latest(action) for action in wanted}


def _was_never_sent(action: Action) -> bool:
    """A reviewer may have rejected one with `MAYBE_SENT` just because it had been paid."""
    is_in_doubt = any(warning["code"] == MAYBE_SENT for warning in action.warnings)
    return action.state in _NEVER_SENT and not action.first_sent_at and not is_in_doubt


def _is_same(row: Row, action: Action | None, unchecked: Any, tool: Tool) -> bool:
    """Whether it has the values of the unchecked row, or of any version of the action."""

    def equals(before: dict[str, Any], erased: Collection[str] = ()) -> bool:
        # The configuration sets the fixed ones, and may change them while the file stays.
        apart = {*erased, *(one.path for one in tool.fixed)}
        return bool(split(before, apart)[0] == split(row.arguments, apart)[0])

    if not action:
        return equals(unchecked)
    while action:
        if equals(action.arguments, () if action.personal_part else tool.sensitive | tool.erasable):
            return True
        action = action.amends
    return False
