"""Amounts are whole numbers of ISO 4217 minor units. Only people see major units."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

import iso4217
from babel.numbers import format_currency, get_currency_symbol

# Far below the 2^53 that canonical JSON can hold, even when summed.
MAX_MINOR_UNITS = 10**12 - 1
_DECIMAL = re.compile(r"-?(?:[0-9]{1,20}(?:\.[0-9]{1,20})?|\.[0-9]{1,20})")


class TwoReadings(ValueError):
    """What was typed could mean either of two things, and the message offers both."""


def exponent_of(currency: str) -> int:
    try:
        exponent: int | None = iso4217.Currency(currency).exponent
    except ValueError:
        exponent = None
    if exponent is None:
        raise ValueError(f"{currency!r} is not an ISO 4217 currency code, such as USD or EUR")
    return exponent


def exact(value: object) -> Decimal:
    """A JSON number or a decimal string, with the very digits that were written."""
    is_number = type(value) in (int, float) and math.isfinite(value)  # type: ignore[arg-type]
    if is_number or (isinstance(value, str) and _DECIMAL.fullmatch(value)):
        return Decimal(str(value))
    raise ValueError('must be a number, or a decimal string such as "90.50"')


@dataclass(frozen=True)
class Money:
    amount: int
    currency: str
    exponent: int

    @classmethod
    def of(cls, amount: int, currency: str) -> "Money":
        return cls(amount, currency, exponent_of(currency))

    @classmethod
    def parse(cls, text: str, currency: str) -> "Money":
        """Read major units as a person types them. Raises ValueError rather than guess."""
        exponent = exponent_of(currency)
        bare = text.upper()
        for sign in (currency, _symbol(currency).upper()):
            bare = bare.replace(sign, "")
        minor = _number(re.sub(r"[\s'\u2019]", "", bare), text, exponent).scaleb(exponent)
        if minor != int(minor):
            raise ValueError(f"{text!r} has too many decimals: {currency} has {exponent}")
        if minor > MAX_MINOR_UNITS:
            raise ValueError(f"{text!r} is larger than any amount Secondkey handles")
        return cls(int(minor), currency, exponent)

    @property
    def major(self) -> Decimal:
        return Decimal(self.amount).scaleb(-self.exponent)

    def __str__(self) -> str:
        # Babel's own digit counts differ from ISO 4217 for some currencies, so the pattern rules.
        gap = " " if _symbol(self.currency)[-1].isalpha() else ""
        pattern = f"¤{gap}#,##0.{'0' * self.exponent}".rstrip(".")
        return format_currency(
            self.major, self.currency, pattern, locale="en", currency_digits=False
        )


def _symbol(currency: str) -> str:
    return get_currency_symbol(currency, locale="en")


def _number(digits: str, typed: str, exponent: int) -> Decimal:
    if re.fullmatch(r"[0-9]{1,20}", digits):
        return Decimal(digits)
    if lone := re.fullmatch(r"([1-9][0-9]{0,2})([.,])([0-9]{3})", digits):
        whole, mark, rest = lone.groups()
        if exponent == 0:
            return Decimal(whole + rest)
        if exponent != 3 or mark == ",":
            # With exactly the currency's decimals, so that the advice is accepted when typed.
            small = f"{whole}.{rest[:exponent].ljust(exponent, '0')}"
            raise TwoReadings(
                f"{typed!r} is ambiguous, since {mark!r} separates thousands in some countries "
                f"and decimals in others: write {whole}{rest} or {small}"
            )
    if re.fullmatch(r"[0-9]{0,20}[.,][0-9]{1,6}", digits):
        return Decimal(digits.replace(",", "."))
    grouped = re.fullmatch(
        r"([0-9]{1,3}([.,])(?:[0-9]{2,3}\2){0,5}[0-9]{3})(?:(?!\2)[.,]([0-9]{1,6}))?", digits
    )
    if grouped:
        return Decimal(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}")
    raise ValueError(f"{typed!r} is not an amount: write it like 1250.00")
