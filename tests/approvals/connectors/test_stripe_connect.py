"""A Connect platform: destination charges in its own account, direct charges in its sellers'."""

from dataclasses import replace

import pytest

from approvals.config.loading import ConfigError, load
from approvals.connectors.protocol import Call, Refused, Unavailable
from approvals.connectors.stripe import connect
from approvals.controls import configuration
from approvals.lifecycle.deciding.undoing import undo
from approvals.lifecycle.sending import execution
from approvals.models.reconciliation import Finding
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from approvals.values.errors import Invalid
from tests.fakes.stripe.fake import CONNECT_WEBHOOK_SECRET

SELLERS = 'connected_accounts = ["acct_a", "acct_b"]'
BOTH_FLAGS = "reverse_transfer = true\nrefund_application_fee = true"
FEE = {"application_fee_amount": 1000}


def configure(world, *lines):
    kind = 'kind = "stripe"'
    configuration.apply(world.config_text().replace(kind, "\n".join([kind, *lines])), by=SHELL)
    world.stripe.connected("acct_a"), world.stripe.connected("acct_b")


def flags_sent(fake):
    return {"reverse_transfer", "refund_application_fee"} & {*fake.last_write}


def with_settings(stripe, **settings):
    stripe.settings = stripe.settings.model_copy(update=settings)
    return stripe.connector


@pytest.mark.parametrize(
    ("reverse", "fee", "charge", "sent", "words"),
    [
        (False, False, {"destination": "acct_a", **FEE}, "", "The platform. The seller, acct_a,"),
        (True, False, {"destination": "acct_a", **FEE}, "reverse_transfer", "keeps its fee"),
        (
            *(True, True, {"destination": "acct_a", **FEE}),
            *("reverse_transfer refund_application_fee", "returns its fee"),
        ),
        (True, True, {"destination": "acct_a"}, "reverse_transfer", "The seller, acct_a:"),
        (False, True, {"destination": "acct_a", **FEE}, "", "The platform."),
        (True, True, {"account": "acct_a", **FEE}, "refund_application_fee", "returns its fee"),
        (True, False, {"account": "acct_a", **FEE}, "", "The seller, acct_a, from its own"),
        (True, True, {"transfer_group": "order_1"}, "", "not reversed"),
        (True, True, {}, "", ""),
    ],
)
def test_a_flag_is_sent_where_it_is_configured_and_the_charge_has_a_use_for_it(
    stripe, reverse, fee, charge, sent, words
):
    connector = with_settings(
        stripe, connected_accounts=["acct_a"], reverse_transfer=reverse, refund_application_fee=fee
    )
    call = stripe.refund(payment=stripe.fake.add_payment("ch_2", 10000, "USD", **charge))
    pinned = connector.check(replace(call, action_id=None)).pinned

    assert connector.execute(replace(call, pinned=pinned)).status == "succeeded"
    assert flags_sent(stripe.fake) == {*sent.split()}
    assert words in pinned["borne_by"] if words else pinned == {}


def test_the_reviewer_is_shown_who_bears_it_and_that_is_what_runs(world, client):
    configure(world, BOTH_FLAGS)
    action = world.refund(world.payment(at=world.stripe, destination="acct_a", **FEE))
    configure(world)

    client.force_login(world.analyst)
    page = client.get(f"/actions/{action.id}/", follow=True).text
    assert "Borne by" in page
    assert "The seller, acct_a: its transfer is reversed in proportion." in page

    assert world.run(world.approve(action)).state == "succeeded"
    assert flags_sent(world.stripe) == {"reverse_transfer", "refund_application_fee"}


def test_an_agent_cannot_choose_who_bears_it(world):
    payment = world.payment(at=world.stripe, destination="acct_a")
    asked = {"transaction_id": payment, "amount": 100, "currency": "USD", "reason": "duplicate"}
    with pytest.raises(Invalid, match="reverse_transfer"):
        world.stage("refund_payment", **asked, reverse_transfer=True)


def test_a_refund_that_the_first_release_staged_runs_as_it_would_have(world, monkeypatch):
    with monkeypatch.context() as first_release:
        first_release.setattr(connect, "terms_for", lambda api, charge: {})
        action = world.refund(world.payment(at=world.stripe, destination="acct_a", **FEE))
    configure(world, SELLERS, BOTH_FLAGS)

    assert world.run(world.approve(action)).state == "succeeded"
    assert flags_sent(world.stripe) == set()


def test_a_direct_charge_is_refunded_looked_up_and_followed_by_webhook(world, client, monkeypatch):
    monkeypatch.setenv("STRIPE_CONNECT_SECRET", CONNECT_WEBHOOK_SECRET)
    configure(world, SELLERS, 'connect_webhook_secret_env = "STRIPE_CONNECT_SECRET"')
    world.stripe.fault("execute", "pay_then_drop")
    action = world.paid_refund(world.payment(at=world.stripe, account="acct_b"))
    assert (action.state, action.pinned["connected_account"]) == ("unknown", "acct_b")
    assert "/connect/accounts/acct_b/payments/" in action.provider_url

    action = world.run_when_due(action)
    assert (action.state, world.stripe.executions) == ("succeeded", 1)

    world.stripe.set_refund_status(action.reference, "failed")
    body, headers = world.stripe.webhook(action.reference, "refund.failed")
    url = "/api/v1/providers/stripe/events"
    assert client.post(url, body, "application/json", headers=headers).status_code == 200
    execution.run(action.id)
    assert world.fresh(action).state == "failed"


def test_a_tag_and_a_chargeback_are_written_in_the_sellers_account(world):
    configure(world, SELLERS)
    payment = world.payment(at=world.stripe, account="acct_b", tag="old")
    tagged = world.run(world.stage("tag_transaction", transaction_id=payment, tag="new"))
    assert world.stripe.tag_of(payment) == "new"
    world.run(undo(tagged.id, by=world.analyst))
    assert world.stripe.tag_of(payment) == "old"

    dispute = world.stripe.open_dispute(payment)
    world.run(world.approve(world.stage("accept_chargeback", chargeback_id=dispute)))
    assert world.stripe.dispute_status(dispute) == "lost"


def test_an_account_that_is_removed_gets_no_more_writes_but_is_still_looked_up(world):
    configure(world, SELLERS)
    world.stripe.fault("execute", "pay_then_drop")
    sent = world.paid_refund(world.payment(at=world.stripe, account="acct_b"))
    unsent = world.approve(world.refund(world.payment(at=world.stripe, account="acct_b")))
    configure(world)

    assert world.run_when_due(sent).state == "succeeded"
    assert world.run(unsent).error["code"] == "account_removed"


def test_reconciliation_covers_every_account_and_takes_no_reversal_for_a_refund(world):
    configure(world, SELLERS, BOTH_FLAGS)
    world.paid_refund(world.payment(at=world.stripe, destination="acct_a", **FEE))
    direct = world.paid_refund(world.payment(at=world.stripe, account="acct_b"))
    outside = world.stripe.refund_in_dashboard(direct.target, 700)

    def run():
        return next(run for run in reconcile(by=SHELL) if run.connector == "stripe")

    assert (run().listed, [finding.subject for finding in Finding.objects.all()]) == (3, [outside])

    del world.stripe.accounts["acct_a"]
    failed = run()
    assert failed.result == "failed"
    assert failed.problem.startswith("acct_a: ")


def test_reads_find_a_sellers_records_and_only_for_their_own_customer(stripe):
    with_settings(stripe, connected_accounts=["acct_a", "acct_b"])
    stripe.fake.connected("acct_a")
    stripe.fake.add_payment("ch_2", 2000, "USD", "cus_2", account="acct_b")
    dispute, payout = stripe.fake.open_dispute("ch_2"), stripe.fake.pay_out("ch_2")

    assert stripe.read("lookup_transaction", "cus_2", transaction_id="pi_2")["amount"] == 2000
    assert stripe.read("get_settlement_status", transaction_id="ch_2")["payout_id"] == payout
    assert stripe.read("summarize_chargeback", chargeback_id=dispute)["transaction_id"] == "ch_2"
    assert stripe.read("get_my_orders", "cus_2")["items"][0]["transaction_id"] == "ch_2"
    assert stripe.read("get_my_orders", "cus_none")["items"] == []
    assert stripe.read("search_ledger_entries", payout_id=payout)["count"] == 1
    assert "own ledger" in stripe.read("search_ledger_entries", from_date="2020-01-01")["note"]
    with pytest.raises(Refused, match=r"^There is no ch_2\.$"):
        stripe.read("lookup_transaction", "cus_1", transaction_id="ch_2")


def test_a_seller_who_has_left_hides_no_other_and_proves_nothing_absent(stripe):
    with_settings(stripe, connected_accounts=["acct_gone", "acct_b"])
    stripe.fake.add_payment("ch_2", 2000, "USD", account="acct_b")
    assert stripe.read("lookup_transaction", transaction_id="ch_2")["amount"] == 2000
    with pytest.raises(Unavailable, match="no access to a connected account"):
        stripe.read("lookup_transaction", transaction_id="ch_3")


def test_the_sellers_side_of_a_destination_charge_cannot_be_refunded(stripe):
    connector = with_settings(stripe, connected_accounts=["acct_a"])
    stripe.fake.add_payment("ch_2", 2000, "USD", destination="acct_a")
    with pytest.raises(Refused, match="transfer from a platform"):
        connector.check(Call("refund_payment", {"transaction_id": "py_2"}))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("refund_application_fee = true", "connectors.s: refund_application_fee would never apply"),
        ('connected_accounts = ["cus_1"]', r"connected_accounts\[1\]: must be the id of a"),
    ],
)
def test_connect_settings_that_cannot_work_are_named(line, problem):
    with pytest.raises(ConfigError, match=problem):
        load(f'version = 1\n[connectors.s]\nkind = "stripe"\napi_key_env = "KEY"\n{line}')
