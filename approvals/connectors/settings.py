"""The `[connectors.NAME]` tables of the configuration file."""

from datetime import timedelta
from email.errors import HeaderParseError
from email.policy import SMTP
from pathlib import Path
from typing import Annotated, ClassVar, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from approvals.durations import Duration


def _base_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with https:// or http:// and name a host")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user name or password, since this file is recorded")
    if "?" in url or "#" in url:
        raise ValueError("must end with its path, with no ? or #")
    if not url.isascii() or not url.isprintable() or " " in url:
        raise ValueError("must be plain ASCII with no spaces: percent-encode the rest")
    return url.rstrip("/")


def _folder(folder: str) -> str:
    if not Path(folder).is_absolute() or not folder.isprintable():
        raise ValueError("must be a full path, such as /srv/documents, the same on every machine")
    return folder


def one_mailbox(text: str) -> str:
    """The bare address in `a@example.com` or `Name <a@example.com>`."""
    try:
        header = SMTP.header_factory("From", text)
        (mailbox,) = header.addresses
    except (ValueError, IndexError, AttributeError, HeaderParseError):
        pass
    else:
        if mailbox.domain and not header.defects and text.isprintable():
            return str(mailbox.addr_spec)
    raise ValueError("must be one email address, such as help@example.com")


def _sender(sender: str) -> str:
    one_mailbox(sender)
    return sender


EnvName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
BaseUrl = Annotated[str, AfterValidator(_base_url)]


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
    base_url: BaseUrl | None = None
    webhook_secret_env: EnvName | None = None

    @property
    def idempotency_window(self) -> timedelta:
        # Stripe may drop a key after 24 hours.
        return timedelta(hours=23)


class HttpSettings(_Shared):
    kind: Literal["http"]
    base_url: BaseUrl
    secret_env: EnvName
    idempotency_window: Duration | None = None


class DocumentsSettings(_Shared):
    serves = frozenset({"find_documents", "send_document"})

    kind: Literal["documents"]
    folder: Annotated[str, AfterValidator(_folder)]
    smtp_url_env: EnvName
    sender: Annotated[str, AfterValidator(_sender)]

    @property
    def idempotency_window(self) -> None:
        # A mail server delivers whatever it is given twice.
        return None


ConnectorSettings = Annotated[
    StripeSettings | HttpSettings | DocumentsSettings, Field(discriminator="kind")
]
