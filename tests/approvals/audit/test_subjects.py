"""Filters find everything about a payment or a customer, and nothing of anyone else's."""

import json
from contextlib import suppress
from importlib import import_module

import pytest
from django.apps import apps
from django.db import connection

from approvals.access.tokens import authenticate, mint
from approvals.agents.reads import ask_connector, read
from approvals.audit.filters import Filters
from approvals.audit.subjects import customers_of
from approvals.config.active import active
from approvals.models import Event
from approvals.models.links import Link
from approvals.reconciliation.runs import reconcile
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from tests.approvals.audit.logs import as_superuser, exported, verdict_on


def ask(caller, tool, **arguments):
    with suppress(Refusal):
        read(active(), caller, tool, arguments, source=ask_connector)


def token_of(world, customer):
    *_, host = world.add_agent(f"host-{len(customer)}", per_customer=True)
    return authenticate(mint(host, customer=customer)[0])


def types(**filters):
    return set(Filters(**filters).events().values_list("type", flat=True))


def link_as_an_upgrade_does():
    as_superuser("DELETE FROM approvals_link")
    migration = import_module("approvals.migrations.0004_link_earlier_events")
    migration.link_earlier_events(apps, connection.schema_editor())


@pytest.fixture(params=["recorded", "upgraded"])
def linked(request):
    """Call it before looking: each test also runs on links as the migration makes them."""
    return link_as_an_upgrade_does if request.param == "upgraded" else lambda: None


@pytest.mark.parametrize("provider", ["office", "stripe"])
def test_a_payment_has_its_conceded_chargeback(world, provider, linked):
    at = getattr(world, provider)
    payment = world.payment(at=at)
    ask(world.caller, "lookup_transaction", transaction_id=payment)
    chargeback = at.open_dispute(payment)
    conceded = world.run(world.approve(world.stage("accept_chargeback", chargeback_id=chargeback)))
    world.refund()
    linked()

    assert set(Filters(payment=payment).events()) == {
        *world.events(conceded),
        Event.objects.get(type="call.read"),
    }
    assert set(Filters(payment=chargeback).events()) == set(world.events(conceded))
    register = exported("jsonl", kind="register", payment=payment).read().splitlines()
    assert [json.loads(row)["action_id"] for row in register] == [conceded.id]
    assert verdict_on(exported("bundle", payment=payment)).intact


def test_a_customer_has_the_calls_that_name_their_payment_or_action(world, linked):
    payment = world.payment(customer="cus_zoe")
    with pytest.raises(Refusal):
        world.refund(payment, reason="no such reason")
    with pytest.raises(Refusal):
        world.stage("tag_transaction", transaction_id=payment, tag="long " * 2000)
    ask(world.caller, "search_ledger_entries", transaction_id=payment)
    world.refund(payment)
    theirs = set(Event.objects.filter(type__regex="^(call|action)"))
    with pytest.raises(Refusal):
        world.refund(reason="no such reason")
    linked()

    assert len(theirs) == 4
    assert set(Filters(customer="cus_zoe").events()) == theirs
    assert set(Filters(payment=payment).events()) == theirs


def test_asking_about_a_payment_does_not_make_it_yours(world, linked):
    payment = world.payment(customer="cus_zoe")
    ask(token_of(world, "cus_nosy"), "lookup_transaction", transaction_id=payment)
    ask(world.caller, "search_ledger_entries", transaction_id=payment)
    ask(token_of(world, "cus_zoe"), "get_my_orders", source="office")
    linked()

    assert customers_of(payment) == ["cus_zoe"]
    for customer, tools in {
        "cus_zoe": {"search_ledger_entries", "get_my_orders"},
        "cus_nosy": {"lookup_transaction"},
    }.items():
        assert {it.tool for it in Filters(customer=customer, type="call").events()} == tools


def test_a_payment_is_found_by_either_of_its_ids(world, linked):
    charge = world.payment(at=world.stripe, payment_intent="pi_1")
    with pytest.raises(Refusal):
        world.refund("pi_1", reason="no such reason")
    ask(world.caller, "lookup_transaction", transaction_id="pi_1")
    world.refund(charge)
    linked()

    for id in (charge, "pi_1"):
        assert types(payment=id) == {"call.refused", "call.read", "action.staged"}


@pytest.mark.parametrize("provider", ["office", "stripe"])
def test_a_customer_has_an_outside_refund_of_a_payment_that_was_never_seen_here(world, provider):
    at = getattr(world, provider)
    for customer in ("cus_zoe", "cus_other"):
        at.refund_in_dashboard(world.payment(customer=customer, at=at), 500)
    reconcile(by=SHELL)

    (row,) = map(json.loads, exported("jsonl", customer="cus_zoe").read().splitlines())
    assert (row["type"], row["customer"], row["amount_minor"]) == (
        *("reconciliation.found", "cus_zoe", 500),
    )


def test_a_list_that_names_no_customer_costs_one_check_a_payment(world):
    world.office.add_payment("txn_guest", 1000, "USD")
    payments = (world.payment(customer="cus_zoe"), "txn_guest", "txn_unknown")
    items = [{"reference": f"rf_{id}", "target": id, "status": "succeeded"} for id in payments]
    world.office.always_reply("list", {"items": items})
    reconcile(by=SHELL)
    reconcile(by=SHELL)

    assert types(customer="cus_zoe") == {"reconciliation.found"}
    assert Link.objects.count() == 3


@pytest.mark.parametrize(
    ("facts", "takers"), [({"public": True}, ["cus_zoe"]), ({}, ["cus_zoe", "cus_other"])]
)
def test_what_is_public_or_shared_is_no_one_customers(world, linked, facts, takers):
    for customer in takers:
        offer = {"target": "txn_offer", "customer": customer, "facts": facts}
        world.office.always_reply("check", offer)
        world.stage("tag_transaction", transaction_id="txn_offer", tag="taken")
    ask(world.caller, "search_ledger_entries", transaction_id="txn_offer")
    linked()

    assert types(customer="cus_zoe") == {"action.staged"}
