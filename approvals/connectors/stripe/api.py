"""The SDK's client, on our own transport, and the look-ups that several tools share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

import stripe

from approvals.connectors.deadline import within
from approvals.connectors.protocol import Call, Status, not_found
from approvals.connectors.stripe.settings import StripeSettings
from approvals.connectors.transport import Transport

Object = dict[str, Any]

# The metadata key that ties an object at Stripe to its action.
ACTION_KEY = "secondkey_action"
MOST_REPLY_BYTES = 8_000_000

_step: ContextVar[str] = ContextVar("step")

stripe.enable_telemetry = False


class _Wire(stripe.HTTPClient):
    name = "httpcore"

    def __init__(self, base_url: str) -> None:
        super().__init__()
        self._transport = Transport(base_url, MOST_REPLY_BYTES)

    def request(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str] | None,
        post_data: Any = None,
        **_: Any,
    ) -> tuple[str, int, Mapping[str, str]]:
        sent = dict(headers or {})
        # Stripe's request log shows this, which tells an operator why each call was made.
        sent["User-Agent"] += f" secondkey step/{_step.get()}"
        reply = self._transport.request(method.upper(), url, sent, (post_data or "").encode())
        return reply.body.decode(errors="replace"), reply.status, reply.headers


class Api:
    def __init__(self, settings: StripeSettings, api_key: str) -> None:
        self._timeout = settings.timeout
        url = settings.base_url or stripe.DEFAULT_API_BASE
        self.v1 = stripe.StripeClient(
            api_key,
            # An address that is left out would be Stripe's own, whatever base_url says.
            base_addresses={"api": url, "connect": url, "files": url, "meter_events": url},
            max_network_retries=0,
            http_client=_Wire(url),
        ).v1

    @contextmanager
    def step(self, name: str) -> Iterator[None]:
        """Everything inside shares one timeout."""
        token = _step.set(name)
        try:
            with within(self._timeout):
                yield
        finally:
            _step.reset(token)

    def charge(self, id: str, customer: str | None = None) -> Object:
        """The charge that a `ch_`, `py_` or `pi_` id names."""
        with _or_not_found(id):
            if id.startswith("pi_"):
                intent = self.v1.payment_intents.retrieve(id, {"expand": ["latest_charge"]})
                charge: Object | None = intent.to_dict()["latest_charge"]
            else:
                charge = self.v1.charges.retrieve(id).to_dict()
        if not charge or customer not in (None, charge["customer"]):
            raise not_found(id)
        return charge

    def payment_of(self, call: Call) -> Object:
        return self.charge(call.arguments["transaction_id"], call.customer)

    def dispute_of(self, call: Call) -> Object:
        """The dispute, with its charge in full."""
        id = call.arguments["chargeback_id"]
        with _or_not_found(id):
            dispute = self.v1.disputes.retrieve(id, {"expand": ["charge"]}).to_dict()
        if call.customer not in (None, dispute["charge"]["customer"]):
            raise not_found(id)
        return dispute

    def refunds_of(self, charge: Object) -> list[Object]:
        return list(every(self.v1.refunds.list, charge=charge["id"]))

    def disputes_of(self, charge: Object) -> list[Object]:
        return list(every(self.v1.disputes.list, charge=charge["id"])) if charge["disputed"] else []


@contextmanager
def _or_not_found(id: str) -> Iterator[None]:
    try:
        yield
    except stripe.InvalidRequestError as error:
        if error.code == "resource_missing":
            raise not_found(id) from None
        raise


def every(lister: Callable[[Any], Any], **params: Any) -> Iterator[Object]:
    """The rows of a list, newest first, over all its pages."""
    while True:
        page = lister({"limit": 100, **params}).to_dict()
        yield from page["data"]
        if not page["has_more"]:
            return
        params["starting_after"] = page["data"][-1]["id"]


def moment(timestamp: int | None) -> str | None:
    return datetime.fromtimestamp(timestamp, UTC).isoformat() if timestamp else None


def metadata(found: Object, key: str) -> str:
    return str((found.get("metadata") or {}).get(key, ""))


def refund_status(refund: Object) -> Status:
    """A status that Stripe adds later is neither a success nor a failure."""
    if refund["status"] == "succeeded":
        return "succeeded"
    return "failed" if refund["status"] in ("failed", "canceled") else "submitted"


def is_held(dispute: Object) -> bool:
    """Whether the cardholder has the money, or may still get it."""
    return dispute["status"] not in ("won", "warning_closed", "prevented")


def payment_method(charge: Object) -> str:
    details = charge.get("payment_method_details") or {}
    kind = details.get("type", "the original payment method")
    method = details.get(kind) or {}
    name = (method.get("brand") or kind).replace("_", " ")
    return f"{name.title()} {method.get('last4') or ''}".strip() if details else name


def dashboard_url(section: str, found: Object) -> str:
    mode = "" if found["livemode"] else "test/"
    return f"https://dashboard.stripe.com/{mode}{section}/{found['id']}"
