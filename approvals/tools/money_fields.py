"""Where a tool keeps its amount, and how it writes one."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal

from approvals.values.money import MAX_MINOR_UNITS, Money, exact, exponent_of

Unit = Literal["minor", "major"]
Direction = Literal["out", "in"]


@dataclass(frozen=True)
class MoneyFields:
    # Dotted paths, into the arguments or else the facts.
    amount: str = "amount"
    currency: str = "currency"
    fixed_currency: str | None = None
    unit: Unit = "minor"
    # CEL, in `unit`: the most that the target can still give.
    available: str | None = None
    # Whether that figure falls once a write has landed. If not, we subtract all of ours.
    available_is_net: bool = True
    direction: Direction = "out"

    @property
    def paths(self) -> tuple[str, ...]:
        return (self.amount,) if self.fixed_currency else (self.amount, self.currency)

    def decimals(self, currency: str) -> int:
        return exponent_of(currency) if self.unit == "major" else 0

    def read(self, value: object, currency: str) -> Money:
        """Raises ValueError, saying what an amount must be, rather than round."""
        try:
            minor = Fraction(exact(value)) * 10 ** self.decimals(currency)
        except ValueError:
            raise ValueError(self.requirement(currency)) from None
        if minor.denominator != 1 or not 0 <= minor <= MAX_MINOR_UNITS:
            raise ValueError(self.requirement(currency))
        return Money.of(int(minor), currency)

    def write(self, money: Money, like: object = 0) -> int | float | str:
        """In this tool's unit, as text if `like` is, and otherwise as a number."""
        number = money.major if self.unit == "major" else exact(money.amount)
        if isinstance(like, str):
            return f"{number:f}"
        # Twelve digits at most, which a float holds exactly enough to print them back.
        return int(number) if number == int(number) else float(number)

    def requirement(self, currency: str, least: int = 0) -> str:
        if self.unit == "minor":
            return (
                f"must be a whole number of minor units from {least} to {MAX_MINOR_UNITS}, "
                "such as 9050 for 90.50 dollars or 500 for 500 yen"
            )
        most = Money.of(MAX_MINOR_UNITS, currency)
        decimals = f"at most {most.exponent}" if most.exponent else "no"
        return f"must be from {least} to {most.major} {currency}, with {decimals} decimals"
