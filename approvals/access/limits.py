"""Approval limits as people type and read them: "USD 500, EUR 1.250,00"."""

import re
from collections.abc import Mapping

from approvals.values.errors import Invalid
from approvals.values.money import Money

KINDS = ("per_action", "per_day")
MAX_TYPED_LENGTH = 5000

_SIGNS = {"$": "USD", "€": "EUR", "£": "GBP"}
# A comma between digits belongs to the amount.
_BETWEEN = re.compile(r"[;\r\n]|(?<![0-9]),|,(?![0-9])")
_CODE = re.compile(r"(?<![A-Z])[A-Z]{3}(?![A-Z])")


def parse_limit(typed: str) -> dict[str, int]:
    """Minor units by currency."""
    if len(typed) > MAX_TYPED_LENGTH:
        raise Invalid("invalid_limit", f"A limit can be {MAX_TYPED_LENGTH:,} characters at most.")
    limit: dict[str, int] = {}
    for part in filter(None, map(str.strip, _BETWEEN.split(typed))):
        money = _money(part)
        if money.currency in limit:
            raise Invalid("invalid_limit", f"{money.currency} is listed twice. Keep one amount.")
        limit[money.currency] = money.amount
    return limit


def typed_form(limit: Mapping[str, int]) -> str:
    """Text that `parse_limit` reads back as the same limit."""
    return ", ".join(f"{code} {Money.of(limit[code], code).major:f}" for code in sorted(limit))


def in_words(limit: Mapping[str, int] | None) -> str:
    if limit is None:
        return "no limit"
    return ", ".join(str(Money.of(limit[code], code)) for code in sorted(limit)) or "nothing"


def is_higher(new: Mapping[str, int] | None, old: Mapping[str, int] | None) -> bool:
    """None is no limit. A currency that a limit leaves out cannot be approved at all."""
    if old is None or new is None:
        return old is not None
    return any(amount > old.get(currency, 0) for currency, amount in new.items())


def lower_of(new: Mapping[str, int], old: Mapping[str, int] | None) -> dict[str, int]:
    """What both allow. Nothing is written as zeros, since an empty field removes the limit."""
    if old is None:
        return dict(new)
    both = {currency: min(old[currency], new[currency]) for currency in old if currency in new}
    return both or dict.fromkeys(old, 0)


def _money(part: str) -> Money:
    codes = _CODE.findall(part.upper()) or [code for sign, code in _SIGNS.items() if sign in part]
    if len(codes) != 1:
        raise Invalid(
            "invalid_limit", f"Give {part!r} one currency, and write it like USD 500, EUR 450."
        )
    # The Canadian dollar's own sign is "CA$", but beside its code people write a plain one.
    amount = part.replace("$", "") if codes[0].endswith("D") else part
    try:
        return Money.parse(amount, codes[0])
    except ValueError as error:
        raise Invalid("invalid_limit", f"{error}.") from None
