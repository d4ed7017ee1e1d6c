"""Stripe's SDK takes time and memory to load, so only a process that uses it imports it."""

from collections.abc import Mapping
from datetime import timedelta

from approvals.connectors.protocol import Connector, Hint, NoEvents
from approvals.connectors.settings import BaseUrl, ConnectorSettings, EnvName, secret


class StripeSettings(ConnectorSettings):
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

    api_key_env: EnvName
    base_url: BaseUrl | None = None
    webhook_secret_env: EnvName | None = None

    def connect(self) -> Connector:
        from approvals.connectors.stripe.connector import StripeConnector

        return StripeConnector(self, secret(self.api_key_env))

    @property
    def resend_window(self) -> timedelta:
        # Stripe may drop a key after 24 hours.
        return timedelta(hours=23)

    @property
    def address(self) -> str:
        # An id names one object in all of Stripe, whichever key asks.
        return self.base_url or "https://api.stripe.com"

    def read_event(self, headers: Mapping[str, str], body: bytes) -> list[Hint]:
        if not self.webhook_secret_env:
            raise NoEvents
        from approvals.connectors.stripe.webhooks import refunds_in

        signature = headers.get("Stripe-Signature", "")
        return refunds_in(body, signature, secret(self.webhook_secret_env))
