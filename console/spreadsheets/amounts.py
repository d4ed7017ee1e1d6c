"""Money in a cell. Each reader raises ValueError rather than guess."""

import re
import unicodedata
from decimal import Decimal
from functools import cache

import iso4217
from babel.numbers import get_currency_symbol

from approvals.tools.money_fields import Unit
from approvals.values.money import Money, exponent_of
from console.spreadsheets.tables import Cell

MAX_AMOUNT_LENGTH = 60

_AMOUNT = re.compile(r"([^\d.,]*)([\d.,](?:[\d.,'\u2019 ]*\d)?)(?:[.,][-\u2013])?(\D*)")
_WELL_SPACED = re.compile(r"[\d.,]+|\d{1,3}(?:[ '\u2019]\d{3})+(?:[.,]\d+)?")
# Several currencies are written with each of these.
_SHARED_SIGNS = ("$", "¥", "KR")


@cache
def _by_sign() -> dict[str, str]:
    codes = [currency.code for currency in iso4217.Currency if currency.exponent is not None]
    signs = {get_currency_symbol(code, locale="en").upper(): code for code in codes}
    named = {**signs, "US$": "USD", **{code: code for code in codes}}
    return {sign: code for sign, code in named.items() if sign not in _SHARED_SIGNS}


def currency_named(sign: str) -> str:
    """Empty unless it is the code or the sign of just one currency."""
    return _by_sign().get(unicodedata.normalize("NFKC", sign).strip().upper(), "")


def is_currency_sign(sign: str) -> bool:
    return bool(currency_named(sign)) or sign.upper() in _SHARED_SIGNS


def signs_in(cell: Cell) -> list[str]:
    """What is written beside the number, or what a workbook shows there."""
    if not isinstance(cell.value, str):
        bracketed = re.findall(r"\[\$([^\]-]+)", cell.format)
        rest = re.sub(r"\[[^\]]*\]|[_*].", "", cell.format)
        shown = [*bracketed, *re.findall(r'[$£€¥₹]|(?<=")\s?[A-Z]{3}(?=\s?")', rest)]
        return [sign.strip() for sign in shown]
    found = _AMOUNT.fullmatch(_tidy(cell))
    return [sign for side in (1, 3) if found and (sign := found[side].strip())]


def shows_major_units(cell: Cell) -> bool:
    """Nobody writes minor units with a currency's sign, with decimals or with an exponent."""
    return bool(
        signs_in(cell) or re.search(r"[.,]\d{1,2}$|\dE[+-]\d", cell.text) or "0.00" in cell.format
    )


def check_sign(sign: str, currency: str) -> None:
    if not is_currency_sign(sign):
        raise ValueError("is not an amount: write it like 1250.00")
    if not currency:
        raise ValueError("names a currency, but the provider decides that: leave the sign out")
    local = "KR" if currency in ("SEK", "NOK", "DKK", "ISK") else ""
    own = get_currency_symbol(currency, locale="en").upper()
    is_dollar = iso4217.Currency(currency).currency_name.endswith(("Dollar", "Peso"))
    shared = {own[-1], local, "$" if is_dollar else ""} & set(_SHARED_SIGNS)
    if currency_named(sign) != currency and sign.upper() not in shared:
        raise ValueError(f"is marked {sign}, but the row's currency is {currency}")


def number_in(cell: Cell, currency: str, unit: Unit) -> Decimal:
    """In `unit`. `currency` is empty if only the provider knows it."""
    text = _tidy(cell)
    if re.match(r"\D*[-\u2212\u2013(]\D*\d", text) or re.search(r"\d\s?[-\u2212]$", text):
        raise ValueError("is negative: write the amount to be sent, without a minus or brackets")
    if isinstance(cell.value, bool) or not isinstance(cell.value, str | int | float):
        raise ValueError(
            "is not an amount, but a date or a yes or no: format the column as numbers"
        )
    found = _AMOUNT.fullmatch(text)
    if not found or not _WELL_SPACED.fullmatch(found[2]) or "%" in cell.format:
        raise ValueError("is not an amount: write it like 1250.00")
    for sign in signs_in(cell):
        check_sign(sign, currency)
    if unit == "minor":
        if signs_in(cell) or not re.fullmatch(r"\d+|\d{1,3}(?:[,.'\u2019 ]\d{3})+", found[2]):
            raise ValueError("is not a whole number of minor units, as its column is said to be")
        if isinstance(cell.value, float) and not found[2].isdecimal():
            raise ValueError("is not a whole number of minor units, as its column is said to be")
    decimals = 0 if unit == "minor" else exponent_of(currency or "USD")
    # A workbook's own number is exact, and has no separators to be in doubt about.
    if not isinstance(cell.value, str):
        if (number := Decimal(found[2])).scaleb(decimals) % 1:
            raise ValueError(f"has more than {decimals} decimals, and nothing is rounded for you")
        return number
    try:
        return Money.parse(found[2], "JPY" if unit == "minor" else currency or "USD").major
    except ValueError as error:
        raise ValueError(str(error).removeprefix(f"{found[2]!r} ")) from None


def _tidy(cell: Cell) -> str:
    if len(cell.text) > MAX_AMOUNT_LENGTH:
        return ""
    return unicodedata.normalize("NFKC", cell.text).removeprefix("'").removeprefix("+")
