from dataclasses import dataclass
from itertools import count

import pytest

from approvals.connectors.http.settings import HttpSettings
from approvals.connectors.protocol import Call
from approvals.connectors.registry import connect
from approvals.connectors.stripe.settings import StripeSettings


@dataclass
class Provider:
    """A fake with the real connector to it, and one payment of USD 100.00 by cus_1."""

    fake: object
    settings: object
    payment: str

    def __post_init__(self):
        self.fake.add_payment(self.payment, 10000, "USD", "cus_1", description="Order 1")
        self.numbers = count(1)

    @property
    def connector(self):
        return connect(self.settings)

    @property
    def impatient(self):
        # The SDK loads its modules on first use, which must not count against the short timeout.
        self.connector.check(self.refund())
        return connect(type(self.settings)(**{**dict(self.settings), "timeout": "1s"}))

    def call(self, tool, customer=None, **arguments):
        return Call(tool, arguments, customer, f"act_{next(self.numbers)}")

    def refund(self, amount=2500, currency="USD", payment=None, customer=None):
        return self.call(
            "refund_payment",
            customer,
            transaction_id=payment or self.payment,
            amount=amount,
            currency=currency,
            reason="requested_by_customer",
        )

    def read(self, tool, customer=None, **arguments):
        return self.connector.read(Call(tool, arguments, customer))


@pytest.fixture
def http(office):
    settings = HttpSettings(kind="http", base_url=office.url, secret_env="OFFICE_SECRET")
    return Provider(office, settings, "txn_1")


@pytest.fixture
def stripe(stripe_fake):
    settings = StripeSettings(kind="stripe", base_url=stripe_fake.url, api_key_env="STRIPE_API_KEY")
    return Provider(stripe_fake, settings, "ch_1")


@pytest.fixture(params=["http", "stripe"])
def provider(request):
    return request.getfixturevalue(request.param)
