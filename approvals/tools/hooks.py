"""What the core asks of a tool that its declaration cannot say. Most tools need none of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, StrictInt, StringConstraints

from approvals.values.errors import Invalid
from approvals.values.money import Money

Facts = Mapping[str, Any]


class ListedWrite(BaseModel):
    """An earlier write to a target, as the provider lists it, whoever made it."""

    reference: str | None = None
    action_id: str | None = None
    amount: Annotated[StrictInt, Field(ge=0)]
    status: Annotated[str, StringConstraints(to_lower=True)]

    @property
    def counts(self) -> bool:
        """A status that we do not know is taken as money that left."""
        return self.status not in ("failed", "canceled", "cancelled")


@dataclass(frozen=True)
class Balance:
    """What a target can give, in minor units, by the provider's word."""

    currency: str
    # Before any of the listed writes.
    total: int
    listed: Sequence[ListedWrite]

    @property
    def taken(self) -> list[ListedWrite]:
        return [write for write in self.listed if write.counts]


class Hook:
    noun = "write"
    target_noun = "record"
    done_verb = "carried out"
    # The fact in which the provider lists earlier writes.
    listing_fact = ""
    # Whether it has a `balance`.
    reserves = False
    # Whether providers list its writes, so that they can be reconciled.
    is_listed = True
    # Facts that move whenever one of our own writes lands, which is no news to a reviewer.
    moving_facts: frozenset[str] = frozenset()
    # Warnings whose arrival voids the approvals that were given without them.
    voiding_warnings: frozenset[str] = frozenset()
    # Worth a look, but too common to make people write a reason each time.
    mild_warnings: frozenset[str] = frozenset()
    # How far back the customer's other writes are counted for `history_warnings`.
    history_days = 0

    def balance(self, facts: Facts) -> Balance | None:
        """Raises pydantic's ValidationError if the facts are not enough to tell."""
        return None

    def too_much(self, asked: Money, target: str, left: Money) -> Invalid:
        message = f"{asked} is more than is available on {target}: {left} is left."
        return Invalid("exceeds_available", message, available=left.amount)

    def shown(self, arguments: Facts, fields: dict[str, Any]) -> dict[str, Any]:
        """The part of a read's result that was asked for."""
        return fields

    def warnings(self, arguments: Facts, facts: Facts) -> Iterator[tuple[str, str]]:
        """Each as a code and a sentence."""
        yield from ()

    def history_warnings(self, count: int) -> Iterator[tuple[str, str]]:
        yield from ()

    def objection(self, approved: Facts, fresh: Facts) -> Invalid | None:
        """Why the facts just before sending rule it out for good."""
        return None

    def kept_after_erasure(self, facts: Facts) -> dict[str, Any]:
        return {}
