"""Stripe's amounts are ISO 4217 minor units, except in a few currencies."""

from fractions import Fraction

from approvals.connectors.protocol import Refused
from approvals.values.money import Money

# Stripe's units in one minor unit.
_SCALES = {"ISK": Fraction(100), "UGX": Fraction(100), "MGA": Fraction(1, 100)}
# Stripe takes only multiples of this many minor units.
_STEPS = {"MGA": 100, "BHD": 10, "JOD": 10, "KWD": 10, "OMR": 10, "TND": 10}


def to_stripe(amount: int, currency: str) -> int:
    step = _STEPS.get(currency, 1)
    if amount % step:
        below = amount - amount % step
        nearest = " or ".join(str(each) for each in (below, below + step) if each)
        raise Refused(
            "amount_not_supported",
            f"Stripe moves {currency} only in steps of {Money.of(step, currency)}: "
            f"make amount a multiple of {step}, such as {nearest}.",
        )
    return int(amount * _SCALES.get(currency, 1))


def from_stripe(amount: int, currency: str) -> int:
    return round(amount / _SCALES.get(currency.upper(), Fraction(1)))
