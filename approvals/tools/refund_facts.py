"""What a provider must say about a payment before any of it is refunded."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints

_NOT_PAID = ("failed", "canceled", "cancelled")


class ProviderRefund(BaseModel):
    reference: str | None = None
    action_id: str | None = None
    amount: Annotated[StrictInt, Field(ge=0)]
    status: Annotated[str, StringConstraints(to_lower=True)]

    @property
    def counts(self) -> bool:
        """A status we do not know is taken as money that left."""
        return self.status not in _NOT_PAID


class RefundFacts(BaseModel):
    model_config = ConfigDict(extra="ignore")

    amount_paid: Annotated[StrictInt, Field(ge=0)]
    currency: Annotated[str, StringConstraints(to_upper=True)]
    disputed: bool = False
    refunds: list[ProviderRefund]

    @property
    def paid_out(self) -> list[ProviderRefund]:
        return [refund for refund in self.refunds if refund.counts]
