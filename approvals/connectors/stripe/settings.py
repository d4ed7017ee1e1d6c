"""Stripe's SDK takes time and memory to load, so only a process that uses it imports it."""

import re
from collections.abc import Mapping
from datetime import timedelta
from typing import Annotated, ClassVar, Self

from pydantic import AfterValidator, Field, model_validator

from approvals.connectors.protocol import Connector, Hint, NoEvents
from approvals.connectors.settings import EnvName, ReachedByUrl, secret

# Finding a payment can take one request for each, all within one timeout.
MAX_CONNECTED_ACCOUNTS = 50


def _account_id(id: str) -> str:
    if not re.fullmatch("acct_[A-Za-z0-9]+", id):
        raise ValueError("must be the id of a connected account, such as acct_1Nv0FGQ9RKHg")
    return id


AccountId = Annotated[str, AfterValidator(_account_id)]


class StripeSettings(ReachedByUrl):
    # An id names one object in all of Stripe, whichever key asks, so this is also its address.
    usual_url = "https://api.stripe.com"
    can_look_up = True
    serves = frozenset(
        {
            "refund_payment",
            "tag_transaction",
            "accept_chargeback",
            "submit_chargeback_evidence",
            "lookup_transaction",
            "get_settlement_status",
            "search_ledger_entries",
            "summarize_chargeback",
            "check_refund_eligibility",
            "get_my_orders",
        }
    )
    warning_words: ClassVar[Mapping[str, str]] = {
        "blocks_card": (
            "The reason is fraud. At Stripe that also block-lists the card and the email address."
        )
    }

    api_key_env: EnvName
    webhook_secret_env: EnvName | None = None

    # For a Connect platform. The accounts are those that take direct charges.
    connected_accounts: Annotated[list[AccountId], Field(max_length=MAX_CONNECTED_ACCOUNTS)] = []
    reverse_transfer: bool = False
    refund_application_fee: bool = False
    connect_webhook_secret_env: EnvName | None = None

    @model_validator(mode="after")
    def _fee_can_be_refunded(self) -> Self:
        if self.refund_application_fee and not (self.reverse_transfer or self.connected_accounts):
            raise ValueError(
                "refund_application_fee would never apply: add reverse_transfer = true for "
                "destination charges, or connected_accounts for direct charges"
            )
        return self

    def connect(self) -> Connector:
        from approvals.connectors.stripe.connector import StripeConnector

        return StripeConnector(self, secret(self.api_key_env))

    @property
    def resend_window(self) -> timedelta:
        # Stripe may drop a key after 24 hours.
        return timedelta(hours=23)

    def read_event(self, headers: Mapping[str, str], body: bytes) -> list[Hint]:
        # Stripe signs the events of connected accounts with another endpoint's secret.
        names = list(filter(None, [self.webhook_secret_env, self.connect_webhook_secret_env]))
        if not names:
            raise NoEvents
        from approvals.connectors.stripe.webhooks import refunds_in

        signature = headers.get("Stripe-Signature", "")
        return refunds_in(body, signature, map(secret, names))
