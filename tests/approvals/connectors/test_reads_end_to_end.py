import json
from datetime import UTC, datetime

import pytest

from approvals.access import tokens
from approvals.agents.reads import ask_connector, read
from approvals.config.active import active
from approvals.tools.reads import LOOKUP_TRANSACTION, SEARCH_LEDGER_ENTRIES, problem_with
from approvals.values.errors import Invalid

EVERY_FIELD = LOOKUP_TRANSACTION.arguments["properties"]["fields"]["items"]["enum"]


@pytest.mark.parametrize("source", ["office", "stripe"])
def test_each_read_fits_its_schema_and_reaches_the_agent_whole(world, source):
    fake = getattr(world, source)
    payment = world.payment(customer="cus_1", at=fake, description="Order 1", tag="vip", fee=30)
    for _ in range(12):
        fake.refund_in_dashboard(payment, 100)
    chargeback = fake.open_dispute(payment)
    *_, host = world.add_agent("shop", per_customer=True)
    token = tokens.authenticate(tokens.mint(host, customer="cus_1")[0])

    def ask(tool, caller=token, **arguments):
        result = read(active(), caller, tool, arguments, source=ask_connector)
        assert len(json.dumps(result)) < 4096
        return result

    whole = ask("lookup_transaction", transaction_id=payment, fields=EVERY_FIELD)
    assert set(whole) == {"transaction_id", *EVERY_FIELD}
    assert (whole["amount_refunded"], len(whole["refunds"])) == (1200, 12)
    assert ask("get_settlement_status", transaction_id=payment)["net"] == 9970
    assert ask("summarize_chargeback", chargeback_id=chargeback)["amount"] == 10000
    assert ask("get_my_orders", source=source)["items"][0]["transaction_id"] == payment

    search = {"transaction_id": payment, "limit": 10}
    first = ask("search_ledger_entries", world.caller, **search)
    rest = ask("search_ledger_entries", world.caller, **search, cursor=first["next_cursor"])
    assert (first["count"], len(first["items"]), len(rest["items"])) == (14, 10, 4)
    with pytest.raises(Invalid, match="Narrow"):
        ask("search_ledger_entries", world.caller, from_date=str(datetime.now(UTC).date()))


@pytest.mark.parametrize(
    ("first", "last", "problem"),
    [
        ("2026-01-01", "2026-01-31", None),
        ("2026-01-01", "2026-02-01", "The dates span 32 days: search at most 31 at a time."),
        ("2026-01-02", "2026-01-01", "from_date is after to_date: swap them."),
    ],
)
def test_a_ledger_search_by_date_spans_at_most_a_month(first, last, problem):
    assert problem_with(SEARCH_LEDGER_ENTRIES, {"from_date": first, "to_date": last}) == problem
