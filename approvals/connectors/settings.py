"""The `[connectors.NAME]` tables of the configuration file."""

from datetime import timedelta
from typing import Annotated, ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field

from approvals.durations import Duration

EnvName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]


class _Shared(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    # The built-in tools this kind can serve. None means every tool, users' own included.
    serves: ClassVar[frozenset[str] | None] = None

    timeout: Duration = timedelta(seconds=20)
    sends_per_second: Annotated[int, Field(gt=0)] | None = None

    @property
    def secret_names(self) -> list[str]:
        """The environment variables this connector reads."""
        return [value for name, value in self if name.endswith("_env") and value]


class StripeSettings(_Shared):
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

    kind: Literal["stripe"]
    api_key_env: EnvName
    base_url: str | None = None
    webhook_secret_env: EnvName | None = None

    @property
    def idempotency_window(self) -> timedelta:
        # Stripe may drop a key after 24 hours.
        return timedelta(hours=23)


class HttpSettings(_Shared):
    kind: Literal["http"]
    base_url: str
    secret_env: EnvName
    idempotency_window: Duration | None = None


class DocumentsSettings(_Shared):
    serves = frozenset({"find_documents", "send_document"})

    kind: Literal["documents"]
    folder: str
    smtp_url_env: EnvName
    sender: str

    @property
    def idempotency_window(self) -> None:
        # A mail server delivers whatever it is given twice.
        return None


ConnectorSettings = Annotated[
    StripeSettings | HttpSettings | DocumentsSettings, Field(discriminator="kind")
]
