"""What Stripe and the HTTP connector must do alike."""

from datetime import UTC, datetime, timedelta

import pytest

from approvals.connectors.deadline import within
from approvals.connectors.protocol import NotSent, Refused, Unavailable, Uncertain, Undo

NO_ANSWER = ["500", "timeout", "garbage", "drip", "huge", "redirect"]


def refusal(work):
    with pytest.raises(Refused) as raised:
        work()
    return raised.value


def test_check_gives_the_owner_and_every_earlier_refund(provider):
    theirs = provider.fake.refund_in_dashboard(provider.payment, 1000)
    call = provider.refund()
    ours = provider.connector.execute(call).reference
    provider.fake.set_refund_status(ours, "submitted")

    checked = provider.connector.check(provider.refund())

    assert (checked.target, checked.customer) == (provider.payment, "cus_1")
    expected = {"amount_paid": 10000, "currency": "USD", "disputed": False}
    assert checked.facts.items() >= {**expected, "destination": "Visa 4242"}.items()
    assert sorted(checked.facts["refunds"], key=lambda refund: refund["amount"]) == [
        {"reference": theirs, "action_id": None, "amount": 1000, "status": "succeeded"},
        {"reference": ours, "action_id": call.action_id, "amount": 2500, "status": "submitted"},
    ]


def test_the_same_action_sent_twice_pays_once(provider):
    call = provider.refund()
    assert provider.connector.lookup(call) is None
    first, second = provider.connector.execute(call), provider.connector.execute(call)
    assert first == second == provider.connector.lookup(call)
    assert [(each["action_id"], each["amount"]) for each in provider.fake.refunds] == [
        (call.action_id, 2500)
    ]


def test_a_forgotten_key_pays_again_which_is_why_there_is_a_window(provider):
    call = provider.refund()
    provider.connector.execute(call)
    provider.fake.forget_keys()
    provider.connector.execute(call)
    assert len(provider.fake.refunds) == 2


@pytest.mark.parametrize("fault", NO_ANSWER)
def test_a_write_without_a_clear_answer_is_uncertain_and_is_not_repeated(provider, fault):
    provider.fake.fault("execute", fault)
    connector = provider.impatient if fault in ("timeout", "drip") else provider.connector
    with pytest.raises(Uncertain):
        connector.execute(provider.refund())
    assert provider.fake.executions <= 1
    assert provider.fake.refunds == []


@pytest.mark.parametrize("fault", ["pay_then_drop", "pay_then_500", "500_then_pay_late"])
def test_a_refund_whose_answer_was_lost_is_found_by_look_up(provider, fault):
    provider.fake.fault("execute", fault)
    call = provider.refund()
    with pytest.raises(Uncertain):
        provider.connector.execute(call)
    provider.fake.finish_late()
    (refund,) = provider.fake.refunds
    found = provider.connector.lookup(call)
    assert (found.status, found.reference) == ("succeeded", refund["reference"])


def test_only_a_429_or_no_connection_counts_as_not_sent(provider):
    provider.fake.fault("execute", "429")
    with pytest.raises(NotSent):
        provider.connector.execute(provider.refund())
    provider.fake.stop()
    with pytest.raises(NotSent):
        provider.connector.execute(provider.refund())
    assert provider.fake.refunds == []


def test_a_worker_whose_own_deadline_has_passed_sends_nothing(provider):
    provider.connector.check(provider.refund())
    with within(timedelta()), pytest.raises(NotSent):
        provider.connector.execute(provider.refund())
    assert provider.fake.executions == 0


@pytest.mark.parametrize("fault", [*NO_ANSWER, "404", "429"])
def test_a_look_up_without_a_clear_answer_never_says_absent(provider, fault):
    provider.fake.fault("lookup", fault)
    connector = provider.impatient if fault in ("timeout", "drip") else provider.connector
    with pytest.raises(Unavailable):
        connector.lookup(provider.refund())


def test_a_pending_refund_is_submitted_and_can_fail_later(provider):
    provider.fake.fault("execute", "pending")
    call = provider.refund()
    outcome = provider.connector.execute(call)
    assert outcome.status == "submitted"
    provider.fake.set_refund_status(outcome.reference, "failed")
    late = provider.connector.lookup(call)
    assert late.status == "failed"
    assert late.message


def test_refunding_more_than_is_left_fails_with_the_reason(provider):
    provider.fake.refund_in_dashboard(provider.payment, 5000)
    outcome = provider.connector.execute(provider.refund(8000))
    assert outcome.status == "failed"
    assert "than" in outcome.message
    assert len(provider.fake.refunds) == 1


@pytest.mark.parametrize(("amount", "currency"), [(500, "JPY"), (15000000, "IDR")])
def test_yen_and_rupiah_arrive_unchanged(provider, amount, currency):
    payment = provider.fake.add_payment(f"{provider.payment}2", amount * 2, currency)
    provider.connector.execute(provider.refund(amount, currency, payment))
    assert [(each["amount"], each["currency"]) for each in provider.fake.refunds] == [
        (amount, currency)
    ]


def test_another_customers_records_are_not_found_in_any_tool(provider):
    disputed = provider.fake.add_payment(f"{provider.payment}2", 10000, "USD", "cus_1")
    dispute = provider.fake.open_dispute(disputed)
    payment, chargeback = {"transaction_id": provider.payment}, {"chargeback_id": dispute}
    for step, tool, arguments in [
        ("check", "refund_payment", payment),
        ("check", "tag_transaction", payment),
        ("check", "accept_chargeback", chargeback),
        ("read", "lookup_transaction", payment),
        ("read", "get_settlement_status", payment),
        ("read", "summarize_chargeback", chargeback),
    ]:
        ask = getattr(provider.connector, step)
        assert ask(provider.call(tool, "cus_1", **arguments))
        missing = {name: f"{id}9" for name, id in arguments.items()}
        for call in (provider.call(tool, "cus_2", **arguments), provider.call(tool, **missing)):
            with pytest.raises(Refused) as raised:
                ask(call)
            assert raised.value.code == "not_found"


def test_a_tag_can_be_undone_even_when_its_answer_was_lost(provider):
    provider.fake.set_tag(provider.payment, "old")
    call = provider.call("tag_transaction", transaction_id=provider.payment, tag="new")
    assert provider.connector.check(call).facts == {"tag": "old"}
    provider.fake.fault("execute", "pay_then_drop")
    with pytest.raises(Uncertain):
        provider.connector.execute(call)

    back = {"transaction_id": provider.payment, "tag": "old"}
    assert provider.connector.lookup(call).undo == Undo("tag_transaction", back, {"tag": "new"})
    assert provider.connector.execute(call).undo.arguments == back
    assert provider.fake.tag_of(provider.payment) == "new"


def test_an_empty_tag_removes_the_tag(provider):
    provider.fake.set_tag(provider.payment, "old")
    call = provider.call("tag_transaction", transaction_id=provider.payment, tag="")
    provider.connector.execute(call)
    assert provider.connector.check(call).facts == {"tag": ""}


@pytest.mark.parametrize(
    ("tool", "more", "status"),
    [
        ("accept_chargeback", {}, "lost"),
        ("submit_chargeback_evidence", {"explanation": "Signed for."}, "under_review"),
    ],
)
def test_a_chargeback_is_answered_once_and_only_its_own_action_gets_the_credit(
    provider, tool, more, status
):
    dispute = provider.fake.open_dispute(provider.payment)
    ours, other = (provider.call(tool, chargeback_id=dispute, **more) for _ in range(2))
    facts = provider.connector.check(ours).facts
    assert (facts["amount"], facts["currency"]) == (10000, "USD")
    assert provider.connector.lookup(ours) is None

    provider.fake.fault("execute", "pay_then_drop")
    with pytest.raises(Uncertain):
        provider.connector.execute(ours)

    assert provider.fake.dispute_status(dispute) == status
    assert provider.connector.lookup(ours).status == "succeeded"
    assert provider.connector.lookup(other) is None
    assert refusal(lambda: provider.connector.check(other)).code == "already_answered"
    assert provider.connector.execute(other).status == "failed"


def test_a_chargeback_summary_points_at_evidence_without_quoting_it(provider):
    dispute = provider.fake.open_dispute(provider.payment)
    call = provider.call("submit_chargeback_evidence", chargeback_id=dispute, explanation="Private")
    provider.connector.execute(call)
    summary = provider.read("summarize_chargeback", chargeback_id=dispute)
    assert summary["transaction_id"] == provider.payment
    assert datetime.fromisoformat(summary["respond_by"]) > datetime.now(UTC)
    assert len(summary["evidence"]) == 1
    assert "Private" not in str(summary)
    payment = provider.read("lookup_transaction", transaction_id=provider.payment)
    assert (payment["disputed"], payment["chargeback_id"]) == (True, dispute)


def pages(provider, tool, customer=None, **arguments):
    found = [provider.read(tool, customer, **arguments)]
    while cursor := found[-1].get("next_cursor"):
        found.append(provider.read(tool, customer, **arguments, cursor=cursor))
    return found


def test_orders_are_paged_and_are_only_the_customers_own(provider):
    mine = {provider.fake.add_payment(f"ch_m{n}", 100, "USD", "cus_2") for n in range(7)}
    found = pages(provider, "get_my_orders", "cus_2", limit=3)
    assert [len(page["items"]) for page in found] == [3, 3, 1]
    assert {row["transaction_id"] for page in found for row in page["items"]} == mine
    assert provider.read("get_my_orders")["items"] == []
    assert refusal(lambda: provider.read("get_my_orders", "cus_2", cursor="x")).code == "bad_cursor"


def test_a_ledger_search_totals_every_entry_and_returns_a_few(provider):
    for _ in range(6):
        provider.fake.refund_in_dashboard(provider.payment, 100)
    provider.fake.add_payment("ch_yen", 500, "JPY")
    provider.fake.add_payment("ch_old", 900, "USD", created="2020-01-31T23:59:59Z")
    today = datetime.now(UTC).date()
    days = {"from_date": str(today - timedelta(days=1)), "to_date": str(today)}

    first, *rest = pages(provider, "search_ledger_entries", **days)
    assert (first["count"], first["partial"], len(first["items"])) == (8, False, 5)
    assert first["totals"] == [
        {"currency": "JPY", "amount": 500},
        {"currency": "USD", "amount": 9400},
    ]
    assert len({row["id"] for page in (first, *rest) for row in page["items"]}) == 8

    found = pages(provider, "search_ledger_entries", transaction_id=provider.payment, type="refund")
    assert [row["amount"] for page in found for row in page["items"]] == [-100] * 6
    last_day = provider.read("search_ledger_entries", from_date="2020-01-31", to_date="2020-01-31")
    assert last_day["count"] == 1


def test_the_list_and_the_look_up_cover_every_page(provider):
    call = provider.refund(1)
    ours = provider.connector.execute(call).reference
    for _ in range(520):
        provider.fake.refund_in_dashboard(provider.payment, 1)
    now, minute = datetime.now(UTC), timedelta(minutes=5)

    effects = list(provider.connector.effects("refund_payment", now - minute, now + minute))

    assert len({effect.reference for effect in effects}) == len(effects) == 521
    assert [effect.reference for effect in effects if effect.action_id] == [ours]
    assert provider.connector.lookup(call).reference == ours
    assert len(provider.connector.check(call).facts["refunds"]) == 521
    assert not list(provider.connector.effects("refund_payment", now + minute, now + 2 * minute))
