import jsonschema
import pytest

from approvals.access.agents import create_agent
from approvals.config.active import active
from approvals.tools.reads import DEFAULT_FIELDS
from approvals.tools.results import published
from tests.agents_api.clients import Rest, events

OWN_READS = """
[tools.get_card]
connector = "office"
effect = "read"
description = "Read one card. Not for payments."
target = "card_id"
sensitive = ["born"]
arguments = { type = "object", required = ["card_id"], properties.card_id.type = "string" }

[tools.get_card.result]
type = "object"
properties.born.type = "integer"
properties.serial.type = "integer"
properties.holder = { type = "object", properties.note.type = "string" }

[tools.get_anything]
connector = "office"
effect = "read"
description = "Read anything. Not for payments."
sensitive = ["born"]
arguments = { type = "object", properties.topic.type = "string" }
"""


@pytest.fixture(params=["office", "stripe_fake"])
def provider(request, world):
    return request.getfixturevalue(request.param)


@pytest.fixture
def payment(provider, office):
    id = "txn_jars" if provider is office else "ch_jars"
    return provider.add_payment(id, 16589, "GBP", "cus_1", description="Jars for ann@example.com")


@pytest.fixture
def own(world):
    world.configure(OWN_READS)
    return Rest(create_agent("own", grants=["get_card", "get_anything"], by=None)[1])


def result_of(rest, tool, **arguments):
    response = rest.read(tool, **arguments)
    assert response.status_code == 200, response.json()
    assert len(response.content) < 4096
    jsonschema.validate(response.json(), published(active().tools[tool]))
    return response.json()


def test_a_lookup_gives_the_fields_asked_for_and_is_recorded(rest, payment):
    usual = result_of(rest, "lookup_transaction", transaction_id=payment)
    chosen = result_of(rest, "lookup_transaction", transaction_id=payment, fields=["customer"])

    assert usual.keys() <= {"transaction_id", *DEFAULT_FIELDS}
    assert (usual["amount"], usual["description"]) == (16589, "Jars for [email]")
    assert chosen == {"transaction_id": payment, "customer": "cus_1"}
    event = events("call.read")[0]
    assert (event.agent, event.target, event.customer) == ("support-bot", payment, "cus_1")
    assert event.personal_detail == {"arguments": {"transaction_id": payment}, "result": usual}


def test_the_other_reads_answer_from_both_connectors(rest, provider, payment):
    chargeback = provider.open_dispute(payment)

    settlement = result_of(rest, "get_settlement_status", transaction_id=payment)
    ledger = result_of(rest, "search_ledger_entries", transaction_id=payment, type="payment")
    summary = result_of(rest, "summarize_chargeback", chargeback_id=chargeback)

    assert settlement["gross"] == 16589
    assert (ledger["count"], ledger["totals"]) == (1, [{"currency": "GBP", "amount": 16589}])
    assert (summary["transaction_id"], "respond_by" in summary) == (payment, True)


def test_orders_page_through_the_one_customers_payments(world, host):
    mine = {world.payment(100 + n, customer="cus_1") for n in range(7)}
    world.payment(999, customer="cus_2")
    token = host.for_customer("cus_1")

    first = result_of(token, "get_my_orders", source="office")
    second = result_of(token, "get_my_orders", source="office", cursor=first["next_cursor"])

    assert {row["transaction_id"] for row in first["items"] + second["items"]} == mine
    assert "next_cursor" not in second


@pytest.mark.parametrize(
    ("tool", "arguments", "code", "says"),
    [
        ("search_ledger_entries", {}, "filter_too_wide", "from_date"),
        ("search_ledger_entries", {"payout_id": "po_1"}, "source_needed", "office or stripe"),
        (
            "lookup_transaction",
            {"transaction_id": "t", "fields": ["cvc"]},
            "invalid_arguments",
            "amount",
        ),
        ("lookup_transaction", {"transaction_id": "txn_no"}, "unknown_payment", "txn_no"),
        ("get_my_orders", {}, "not_granted", "customer token"),
        ("refund_payment", {}, "not_a_read", "stage"),
    ],
)
def test_a_refused_read_says_why_and_is_recorded_once(rest, tool, arguments, code, says):
    problem = rest.read(tool, **arguments).json()

    assert problem["code"] == code
    assert says in problem["detail"]
    assert [event.tool for event in events("call.refused") + events("call.read")] == [tool]


def test_eligibility_counts_open_refunds_and_says_what_policy_would(world, rest, provider, payment):
    world.configure(
        '[[rules]]\nname = "Large"\ntools = ["refund_payment"]\n'
        'over = { GBP = "100.00" }\napprovals = 2'
    )
    provider.refund_in_dashboard(payment, 589)
    world.stage(
        "refund_payment", transaction_id=payment, amount=6000, currency="GBP", reason="duplicate"
    )

    def verdict(**amount):
        result = result_of(rest, "check_refund_eligibility", transaction_id=payment, **amount)
        return result["refundable"], result["eligible"], result.get("approvals_needed")

    assert verdict() == (10000, True, 2)
    assert verdict(amount=1000) == (10000, True, 1)
    assert verdict(amount=10001) == (10000, False, None)
    provider.refund_in_dashboard(payment, 10000)
    assert verdict() == (0, False, None)
    assert [event.customer for event in events("call.read")] == ["cus_1"] * 4
    assert events("call.previewed") == []


def test_only_declared_fields_leave_and_sensitive_ones_are_hidden(own, office):
    holder = {"note": "Call +44 20 7946 0958 about 4242 4242 4242 4242 \x00", "salary": 1}
    office.always_reply("read", {"born": 1970, "serial": 10**17, "holder": holder, "pin": 1234})

    assert result_of(own, "get_card", card_id="c_1") == {
        "born": "[redacted]",
        "serial": "100000000000000000",
        "holder": {"note": "Call [phone] about [card ending 4242] \\u0000"},
    }


def test_a_result_of_the_wrong_shape_is_refused_without_quoting_it(own, office):
    office.always_reply("read", {"born": "in Leeds"})

    response = own.read("get_card", card_id="c_1")

    assert (response.status_code, response["Retry-After"]) == (503, "5")
    assert "$.born" in response.json()["detail"]
    assert "Leeds" not in response.json()["detail"]


@pytest.mark.parametrize(
    "reply",
    [
        {"text": "語" * 100_000},
        {"rows": [{"id": n, "born": 1970} for n in range(10_000)]},
        {f"field {n}": "x" * 50 for n in range(5000)},
        {"k" * 10_000: 1},
    ],
    ids=["long text", "many rows", "many fields", "a long name"],
)
def test_an_undeclared_result_is_bounded_and_redacted_as_a_whole(own, office, reply):
    office.always_reply("read", reply)

    result = result_of(own, "get_anything")

    assert "Narrow it with topic" in result["truncated"]
    assert "1970" not in str(result)


def test_a_cut_page_has_no_cursor_that_would_skip_rows(host, office):
    rows = [{"transaction_id": f"txn_{n}", "description": "語" * 280} for n in range(10)]
    office.always_reply("read", {"items": rows, "next_cursor": "txn_9"})

    result = result_of(host.for_customer("cus_1"), "get_my_orders", source="office", limit=10)

    assert result["items"] == rows[:4]
    assert "next_cursor" not in result
    assert "limit=4" in result["truncated"]


def test_an_id_that_looks_like_a_phone_number_stays_whole(host, office):
    id = "txn#415-555-0132"
    rows = [{"transaction_id": id, "description": "Call 415-555-0132"}]
    office.always_reply("read", {"items": rows, "next_cursor": id})

    assert result_of(host.for_customer("cus_1"), "get_my_orders", source="office") == {
        "items": [{"transaction_id": id, "description": "Call [phone]"}],
        "next_cursor": id,
    }


def test_an_amount_that_the_provider_cannot_move_is_not_eligible(world, rest):
    payment = world.payment(10000, "KWD", at=world.stripe)
    answers = [
        rest.read("check_refund_eligibility", transaction_id=payment, amount=amount).json()
        for amount in (1005, 1010)
    ]

    assert [(each["eligible"], each["refundable"]) for each in answers] == [
        (False, 10000),
        (True, 10000),
    ]
