"""The SDK's client for one Stripe account, and the look-ups that several tools share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any

import stripe

from approvals.connectors.protocol import Call, Refused, Status, not_found
from approvals.connectors.stripe.settings import StripeSettings
from approvals.connectors.stripe.wire import Wire

Object = dict[str, Any]

# The metadata key that ties an object at Stripe to its action.
ACTION_KEY = "secondkey_action"


class NotInAccount(Refused):
    """What was asked for may still be in another of the connector's accounts."""


class Api:
    def __init__(
        self, settings: StripeSettings, api_key: str, wire: Wire, connected_account: str | None
    ) -> None:
        self.settings = settings
        # None for the account that the key belongs to.
        self.connected_account = connected_account
        url = wire.base_url
        self.v1 = stripe.StripeClient(
            api_key,
            stripe_account=connected_account,
            # An address that is left out would be Stripe's own, whatever base_url says.
            base_addresses={"api": url, "connect": url, "files": url, "meter_events": url},
            max_network_retries=0,
            http_client=wire,
        ).v1

    def charge(self, id: str, customer: str | None = None, *, with_refunds: bool = False) -> Object:
        """The charge that a `ch_`, `py_` or `pi_` id names. `with_refunds` saves a request."""
        with or_not_found(id):
            if id.startswith("pi_"):
                expand = ["latest_charge.refunds" if with_refunds else "latest_charge"]
                intent = self.v1.payment_intents.retrieve(id, {"expand": expand})
                charge: Object | None = intent.to_dict()["latest_charge"]
            else:
                expand = ["refunds"] if with_refunds else []
                charge = self.v1.charges.retrieve(
                    id, {"expand": expand} if expand else {}
                ).to_dict()
        if not charge or customer not in (None, charge["customer"]):
            raise _not_here(id)
        return charge

    def payment_of(self, call: Call, *, with_refunds: bool = False) -> Object:
        return self.charge(
            call.arguments["transaction_id"], call.customer, with_refunds=with_refunds
        )

    def dispute_of(self, call: Call) -> Object:
        """The dispute, with its charge in full."""
        id = call.arguments["chargeback_id"]
        with or_not_found(id):
            dispute = self.v1.disputes.retrieve(id, {"expand": ["charge"]}).to_dict()
        if call.customer not in (None, dispute["charge"]["customer"]):
            raise _not_here(id)
        return dispute

    def refunds_of(self, charge: Object) -> list[Object]:
        """All that Stripe calls a refund. See `captures` for those that are not."""
        expanded = charge.get("refunds")
        if expanded and not expanded["has_more"]:
            return list(expanded["data"])
        return list(every(self.v1.refunds.list, charge=charge["id"]))

    def disputes_of(self, charge: Object) -> list[Object]:
        return list(every(self.v1.disputes.list, charge=charge["id"])) if charge["disputed"] else []

    def dashboard_url(self, section: str, found: Object) -> str:
        mode = "" if found["livemode"] else "test/"
        account = f"connect/accounts/{self.connected_account}/" if self.connected_account else ""
        return f"https://dashboard.stripe.com/{mode}{account}{section}/{found['id']}"


def _not_here(id: str) -> NotInAccount:
    refusal = not_found(id)
    return NotInAccount(refusal.code, refusal.message)


@contextmanager
def or_not_found(id: str) -> Iterator[None]:
    try:
        yield
    except stripe.InvalidRequestError as error:
        if error.code == "resource_missing":
            raise _not_here(id) from None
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


def payment_method(charge: Object) -> str:
    details = charge.get("payment_method_details") or {}
    kind = details.get("type", "the original payment method")
    method = details.get(kind) or {}
    name = (method.get("brand") or kind).replace("_", " ")
    return f"{name.title()} {method.get('last4') or ''}".strip() if details else name
