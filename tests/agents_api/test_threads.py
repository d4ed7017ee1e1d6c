"""What ties an action to its application: thread, metadata and idempotency key."""

import json

import pgtrigger
from django.utils import timezone

from agents_api.mcp import compact, narrow
from approvals.audit.exports.tables import REGISTER_COLUMNS, register_rows
from approvals.audit.filters import Filters
from approvals.compliance.erasure import request_erasure
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.undoing import undo
from approvals.models import Action, ActionPersonal, CustomerToken, Event, EventPersonal
from approvals.models.outbox import Delivery
from approvals.outbox.webhooks import payload
from approvals.values.actors import SHELL
from tests.agents_api.clients import CASE, refund
from tests.approvals.audit.integrity import integrity_problem

TIES = {"thread": "ada@example.com/7", "metadata": {"run": "r-ada"}}


def staged(client, payment, key="k", header=None, **more):
    body = {"tool": "refund_payment", "arguments": refund(payment, 500, "USD"), "case": CASE}
    headers = {"Idempotency-Key": key} | ({"Secondkey-Thread": header} if header else {})
    return client.client.post(
        "/api/v1/actions", json.dumps(body | more), "application/json", headers=headers
    )


def ids(client, **query):
    return [action["id"] for action in client.get("actions", **query).json()["items"]]


def test_they_come_back_in_replies_webhooks_and_the_register(world, rest):
    first = staged(rest, world.payment(), "first").json()
    action = staged(rest, world.payment(), **TIES, after=first["id"]).json()
    expected = TIES | {"after": first["id"], "idempotency_key": "k"}
    delivery = Delivery(action_id=action["id"], event="pending", created_at=timezone.now())
    *_, row = register_rows(Filters(), timezone.get_current_timezone())

    for told in (
        action,
        payload(delivery)["data"]["action"],
        dict(zip(REGISTER_COLUMNS, row, strict=True)),
    ):
        assert {name: told[name] for name in expected} == expected
    assert (first["thread"], first["metadata"], first["after"]) == (None, {}, None)
    assert ids(rest, thread=TIES["thread"]) == ids(rest, idempotency_key="k") == [action["id"]]
    assert ids(rest, thread="ada") == ids(rest, idempotency_key="K") == []


def test_a_token_wins_over_the_header_and_the_header_over_the_body(world, rest, host):
    token = host.for_customer("cus_1", thread="token", metadata={"a": "token"})
    body = {"thread": "body", "metadata": {"a": "body", "b": "body"}}
    header = "заявка 7".encode().decode("latin-1")

    by_token = staged(token, world.payment(customer="cus_1"), header=header, **body).json()

    assert (by_token["thread"], by_token["metadata"]) == ("token", {"a": "token", "b": "body"})
    assert staged(rest, world.payment(), header=header, **body).json()["thread"] == "заявка 7"


def test_both_mcp_doors_take_them(world):
    first = world.refund()
    common = {**TIES, "after": first.id, "case": CASE}
    arguments = [refund(world.payment(), 500, "USD") for _ in range(2)]
    compactly = {"tool": "refund_payment", "arguments": arguments[1], "idempotency_key": "b"}

    for action, _ in (
        narrow.call(
            world.caller, "refund_payment", arguments[0] | common | {"idempotency_key": "a"}
        ),
        compact.call(world.caller, "write", compactly | common),
    ):
        assert (action.thread, action.metadata, action.after) == (*TIES.values(), first.id)


def test_a_key_repeated_with_other_labels_is_the_same_action(world, rest):
    payment = world.payment()
    action = staged(rest, payment, **TIES).json()

    again = staged(rest, payment, thread="other", metadata={"run": "second"})

    assert (again.status_code, again.json()) == (200, action)


def test_a_card_number_is_stored_in_none_of_them_and_the_key_still_finds_it(world, host):
    card, token = "4242424242424242", host.for_customer("cus_1")
    payment = world.payment(customer="cus_1")
    assert "card number" in staged(token, payment, thread=int(card)).json()["detail"]

    reply = staged(token, payment, card, metadata={"a": card})

    assert card not in reply.content.decode() + str(list(ActionPersonal.objects.values()))
    for client in (token, host):
        assert ids(client, idempotency_key=card) == [reply.json()["id"]]
        assert ids(client, idempotency_key="4000000000004242") == []
    assert not integrity_problem()


def test_bad_ones_are_refused_by_name_when_staging_and_minting(world, rest, host):
    payment = world.payment()
    bad = [
        *(("thread", value) for value in ("x" * 256, "a\nb", "a\x00", ["a"], True)),
        *(("metadata", value) for value in ("a", ["a"], {"a": 1}, {"": "a"}, {"a": "\ud800"})),
        ("metadata", {str(number): "" for number in range(21)}),
        ("metadata", {"a": "x" * 1001}),
    ]
    for field, value in bad:
        minted = host.post("tokens", {"customer": "cus_1", field: value})
        for reply in (staged(rest, payment, **{field: value}), minted):
            assert reply.status_code == 422, value
            assert reply.json()["errors"][0]["field"].startswith(field)
    most = {"thread": "é" * 255, "metadata": {str(number): "x" * 1000 for number in range(20)}}
    assert staged(rest, payment, **most).status_code == 201


def test_each_customer_has_their_own_and_the_host_sees_all(world, host):
    tokens = {name: host.for_customer(name) for name in ("cus_1", "cus_2")}
    own = {
        name: staged(token, world.payment(customer=name), thread="t").json()["id"]
        for name, token in tokens.items()
    }
    peeking = staged(tokens["cus_1"], world.payment(customer="cus_1"), "l", after=own["cus_2"])

    assert peeking.status_code == 422
    for query in ({"thread": "t"}, {"idempotency_key": "k"}):
        assert ids(tokens["cus_1"], **query) == [own["cus_1"]]
        assert ids(host, **query) == [own["cus_2"], own["cus_1"]]


def test_an_action_whose_key_is_only_in_the_log_still_answers_to_it(world, host):
    token, key = host.for_customer('cus_"é'), 'ticket "é"\\1'
    id = staged(token, world.payment(customer='cus_"é'), key.encode().decode("latin-1")).json()[
        "id"
    ]
    with pgtrigger.ignore("approvals.ActionPersonal:no_update"):
        ActionPersonal.objects.update(idempotency_key=None)

    for client in (token, host):
        (action,) = client.get("actions", idempotency_key=key).json()["items"]
        assert (action["id"], action["idempotency_key"]) == (id, key)


def test_a_replacement_keeps_them_all_and_an_undo_keeps_the_conversation(world, rest):
    first = Action.objects.get(id=staged(rest, world.payment(), **TIES).json()["id"])
    lowered = amend(first.id, by=world.analyst, digest=first.digest, amount=100)
    tag = {"tool": "tag_transaction", "arguments": {"transaction_id": world.payment(), "tag": "a"}}
    tagged = world.run(Action(id=rest.post("actions", tag | TIES, "tag").json()["id"]))
    undone = undo(tagged.id, by=world.analyst)

    listed = rest.get("actions", thread=TIES["thread"]).json()["items"]

    assert [(a["id"], a["idempotency_key"]) for a in listed] == [
        *((undone.id, None), (tagged.id, "tag"), (lowered.id, "k"), (first.id, "k"))
    ]
    assert all(action["metadata"] == TIES["metadata"] for action in listed)
    assert ids(rest, idempotency_key="k") == [lowered.id, first.id]
    assert not integrity_problem()


def test_a_rule_can_ask_about_the_thread(world, rest):
    world.configure('[[rules]]\nname = "Tickets"\nwhen = "thread == \'\'"\ndeny = "Name a ticket."')

    assert staged(rest, world.payment()).json()["code"] == "denied_by_policy"
    assert staged(rest, world.payment(), thread="881").status_code == 201


def test_an_erasure_removes_them_everywhere(world, host):
    token = host.for_customer("cus_1", **TIES)
    id = staged(token, world.payment(customer="cus_1"), "key-ada").json()["id"]
    world.reject(Action.objects.get(id=id))

    request_erasure("cus_1", by=SHELL)

    tables = (Action, ActionPersonal, CustomerToken, Event, EventPersonal)
    kept = str([list(table.objects.values()) for table in tables])
    assert not any(text in kept for text in ("ada@", "r-ada", "key-ada"))
    assert host.get(f"actions/{id}").json()["idempotency_key"] is None
    assert not integrity_problem()


def test_the_integrity_check_finds_a_thread_that_was_changed(world, rest):
    staged(rest, world.payment(), **TIES)
    with pgtrigger.ignore("approvals.Action:payload_is_fixed"):
        Action.objects.update(thread="other")

    assert "in its thread" in integrity_problem()
