"""The manual's recipes, as printed, against fakes that hold each request to the spec."""

import re
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from approvals.config.active import active
from approvals.config.loading import lint
from approvals.controls import configuration
from approvals.values.actors import SHELL
from approvals.values.errors import Invalid, Refusal
from tests.fakes.openapi import paypal, square
from tests.fakes.openapi.service import spec_path

PAGE = (Path(__file__).parents[4] / "docs/refund-recipes.md").read_text("utf-8")


class Shop:
    """A recipe in force, with the payment P1 of USD 100.00."""

    def __init__(self, world, fake, folder):
        self.world, self.fake, self.folder = world, fake, folder
        (self.recipe,) = (
            block for block in re.findall("```toml\n(.*?)```", PAGE, re.S) if self.tool in block
        )
        self.apply(self.recipe)
        world.agent, world.key, world.caller = world.add_agent("shop", list(active().tools))

    def apply(self, text, **options):
        spec = Path(shutil.copy(spec_path(self.fake.spec_name), self.folder))
        configuration.apply(text, by=SHELL, file_name=str(self.folder / "a.toml"), **options)
        spec.unlink()  # No call needs it.

    def approved(self, cents):
        action = self.refund(cents)
        return self.world.approve(action, reason="Checked." if action.warnings else "")

    def send(self, cents, *faults):
        for fault in faults:
            self.fake.fault("execute", fault)
        return self.world.run(self.approved(cents))

    def end(self, action, status):
        self.fake.refunds[action.reference]["status"] = status
        return self.world.run_when_due(action)


class PayPal(Shop):
    tool = "refund_capture"
    warnings = ["tools.refund_capture: no owner"]

    def refund(self, cents, currency="USD", payment="P1"):
        amount = {"value": f"{Decimal(cents) / 100:.2f}", "currency_code": currency}
        return self.world.stage(self.tool, capture_id=payment, body={"amount": amount})

    def refunded(self):
        return self.fake.refunded("P1") * 100


class Square(Shop):
    tool = "refund_square_payment"
    warnings = []

    def refund(self, cents, currency="USD", payment="P1", **more):
        money = {"amount": cents, "currency": currency}
        return self.world.stage(
            self.tool, body={"payment_id": payment, "amount_money": money} | more
        )

    def refunded(self):
        return self.fake.refunded("P1")


@pytest.fixture
def at_paypal(world, monkeypatch, tmp_path):
    with paypal.PayPalFake() as fake:
        for name, value in (paypal.ENVIRONMENT | {"PAYPAL_URL": fake.url}).items():
            monkeypatch.setenv(name, value)
        fake.add_payment("P1", "100.00")
        yield PayPal(world, fake, tmp_path)
    assert fake.violations == []


@pytest.fixture
def at_square(world, monkeypatch, tmp_path):
    with square.SquareFake() as fake:
        for name, value in (square.ENVIRONMENT | {"SQUARE_URL": fake.url}).items():
            monkeypatch.setenv(name, value)
        fake.add_payment("P1", 10000)
        yield Square(world, fake, tmp_path)
    assert fake.violations == []


@pytest.fixture(params=["at_paypal", "at_square"])
def shop(request, world):
    return request.getfixturevalue(request.param)


def code_of(stage, *arguments, **options):
    with pytest.raises(Invalid) as refusal:
        stage(*arguments, **options)
    return refusal.value.code


def test_a_pending_refund_is_followed_and_if_it_fails_frees_its_amount(shop, world):
    assert [warning.split(",")[0] for warning in lint(active())] == shop.warnings
    action = shop.send(7550, "pending")
    assert (action.state, action.amount, action.target) == ("submitted", 7550, "P1")
    assert world.run_when_due(action).state == "submitted"
    assert code_of(shop.refund, 2451) == "exceeds_available"

    assert shop.end(action, "FAILED").state == "failed"
    assert shop.send(10000, "decline").state == "failed"
    assert shop.end(shop.send(10000, "pending"), "COMPLETED").state == "succeeded"
    assert (shop.refunded(), shop.fake.executions) == (10000, 3)
    assert code_of(shop.refund, 1) == "exceeds_available"


@pytest.mark.parametrize("cents", [2550, 10000])
def test_a_dropped_reply_is_resent_under_the_same_key_and_pays_once(shop, world, cents):
    action = shop.send(cents, "pay_then_drop")
    assert action.state == "unknown"
    (refund,) = shop.fake.refunds.values()
    refund["status"] = "COMPLETED"

    action = world.run_when_due(action)
    assert (action.state, action.reference) == ("succeeded", refund["id"])
    assert (shop.refunded(), shop.fake.executions) == (cents, 2)


def test_open_refunds_reserve_against_the_payment(shop):
    shop.refund(6000)
    assert code_of(shop.refund, 4001) == "exceeds_available"
    assert shop.refund(4000).state == "pending"
    assert shop.fake.executions == 0


def test_a_paid_refund_counts_once_against_what_is_left(shop):
    assert shop.end(shop.send(6000, "pending"), "COMPLETED").state == "succeeded"
    assert code_of(shop.refund, 4001) == "exceeds_available"
    assert shop.end(shop.send(4000, "pending"), "COMPLETED").state == "succeeded"
    assert shop.refunded() == 10000


def test_a_wrong_currency_payment_or_path_is_refused_before_anyone_is_asked(shop):
    assert code_of(shop.refund, 100, "EUR") == "exceeds_available"
    assert code_of(shop.refund, 100, payment="P2") == "unknown_target"
    with pytest.raises(Refusal):
        shop.refund(100, payment="../refunds/R1")
    assert not any("refunds" in request.target for request in shop.fake.requests)


def test_a_token_that_expires_just_before_the_write_neither_loses_nor_doubles_it(at_paypal, world):
    action, fake = at_paypal.approved(2550), at_paypal.fake
    fake.before("read", fake.tokens.clear)
    action = world.run(action)
    assert (action.state, at_paypal.refunded()) == ("approved", 0)

    assert world.run_when_due(action).state == "succeeded"
    assert (at_paypal.refunded(), fake.executions, fake.tokens_issued) == (2550, 1, 2)


def test_a_token_that_expires_before_a_resend_leaves_the_doubt_for_the_next_one(at_paypal, world):
    action, fake = at_paypal.send(2550, "pay_then_drop"), at_paypal.fake
    fake.before("read", fake.tokens.clear)
    assert world.run_when_due(action).state == "unknown"
    assert world.run_when_due(action).state == "succeeded"
    assert at_paypal.refunded() == 2550


def test_a_refund_waits_while_the_square_token_is_expired(at_square, world, monkeypatch):
    action = at_square.approved(2550)
    assert action.customer_id == "CUSTOMER1"
    at_square.fake.tokens = {"a-newer-token"}
    assert world.run(action).state == "approved"
    monkeypatch.setenv("SQUARE_TOKEN", "a-newer-token")
    assert world.run_when_due(action).state == "submitted"
    assert at_square.refunded() == 2550


def test_paypal_is_never_asked_to_refund_everything(at_paypal, world):
    for more in ({}, {"body": {}}, {"body": {"note_to_payer": "Sorry"}}):
        assert code_of(world.stage, at_paypal.tool, capture_id="P1", **more) == "invalid_arguments"


def test_an_agent_sets_neither_the_key_nor_what_is_fixed(at_square):
    for more in ({"idempotency_key": "mine"}, {"unlinked": True}):
        assert code_of(at_square.refund, 100, **more) == "invalid_arguments"
    at_square.fake.add_payment("P2", 500, customer=None)
    assert at_square.refund(500, payment="P2").customer_id is None


def test_with_no_key_a_dropped_reply_is_left_to_a_person(at_paypal, world):
    keyless = re.sub("idempotency.*\n", "", at_paypal.recipe)
    at_paypal.apply(keyless, accept_changes=True)
    action = at_paypal.send(2550, "pay_then_drop")
    assert world.run_when_due(action).state == "unknown"
    # A key that is declared afterwards was not on the first request.
    at_paypal.apply(at_paypal.recipe, accept_changes=True)
    assert world.run_when_due(action).state == "unknown"
    assert at_paypal.fake.executions == 1
