import pytest

from agents_api.mcp import compact, narrow
from agents_api.problems import Throttled
from approvals.controls import configuration
from approvals.values.actors import SHELL
from tests.agents_api.clients import Rest, refund


def test_each_tool_and_agent_has_its_own_count_which_both_doors_share(world, rest):
    text = world.config_text()
    for table in ("[tools.refund_payment]\n", "[tools.lookup_transaction]\n"):
        text = text.replace(table, f"{table}calls_per_minute = 2\n")
    configuration.apply(text, by=SHELL)
    payment = world.payment(currency="GBP")
    asked = {"transaction_id": payment}

    staged = [rest.stage("refund_payment", refund(payment, 100)) for _ in range(3)]
    assert [reply.status_code for reply in staged] == [201, 201, 429]
    assert "call refund_payment 2 times a minute" in staged[2].json()["detail"]
    assert 0 < int(staged[2]["Retry-After"]) <= 60

    assert rest.read("lookup_transaction", **asked).status_code == 200
    narrow.call(world.caller, "lookup_transaction", asked)
    with pytest.raises(Throttled):
        compact.call(world.caller, "read", {"tool": "lookup_transaction", "arguments": asked})
    assert rest.read("get_settlement_status", **asked).status_code == 200
    assert Rest(world.add_agent("other")[1]).read("lookup_transaction", **asked).status_code == 200
