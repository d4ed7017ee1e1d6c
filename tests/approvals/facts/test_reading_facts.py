from datetime import timedelta

import pytest

from approvals.config.expressions import NotEvaluable, holds
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.providers import declared
from approvals.tools.facts import MISSING, missing_from
from tests.approvals.facts.shop import DONE, NOTES, ORDER, OWNER, READS, refusal_of
from tests.console.review.reading import signed_in, text_of, url
from tests.fakes.mcp import ToolError

PARCELS = """
parcels = { read = "get_parcel", each = "facts.order.parcels", with = { id = "item" } }
shipped = { value = "size(facts.parcels.filter(p, p.status == 'shipped'))" }
"""
DENY = """
[[rules]]
name = "Known for fraud"
tools = ["cancel_order"]
when = "has(facts.notes) && 'fraud' in facts.notes"
deny = "Ask the risk team."
"""


def codes(action):
    return [warning["code"] for warning in action.warnings]


def test_facts_are_read_in_order_with_no_grant_and_one_for_each_item(shop):
    shop.configure(facts=ORDER + NOTES + PARCELS)
    action = shop.cancel()
    assert (action.target, action.customer_id, codes(action)) == ("ord_1", "cus_1", [])
    assert action.facts["notes"] == ["Asked twice before."]
    assert action.facts["parcels"] == [{"status": "packed"}, {"status": "shipped"}]
    assert action.facts["shipped"] == 1


def test_a_list_with_one_unreadable_item_is_missing_and_the_page_says_why(world, shop):
    shop.configure(facts=ORDER + PARCELS)
    del shop.parcels["par_2"]
    action = shop.cancel()
    assert (list(missing_from(action.facts)), codes(action)) == (
        ["parcels", "shipped"],
        ["facts_missing"],
    )
    page = text_of(signed_in(world.analyst).get(url(action)))
    assert "Parcels Missing It could not be read. The carrier is not answering." in page
    assert refusal_of(world.approve, action).code == "reason_required"

    shop.parcels["par_2"] = "packed"
    assert codes(refresh_facts(action.id)) == []


def test_facts_are_bounded_in_number_size_and_time(shop, monkeypatch):
    shop.configure(facts=ORDER + NOTES + PARCELS)
    shop.fake.orders["ord_1"]["parcels"] = ["par_1"] * 51
    shop.notes["cus_1"] = ["x" * 300_000]
    missing = missing_from(shop.cancel().facts)
    assert "51 items, and 50 is the most" in missing["parcels"]
    assert "larger than 256 KB" in missing["notes"]

    monkeypatch.setattr(declared, "MAX_FACTS_TIME", timedelta())
    assert "for reading facts ran out" in refusal_of(shop.cancel).message


def test_no_such_record_is_null_for_an_optional_fact_and_an_error_is_not(shop):
    shop.configure(facts=ORDER + NOTES.replace("} }", "}, optional = true }"))
    assert shop.cancel("ord_2").facts["notes"] is None
    shop.notes["cus_1"] = ToolError("The database is down.")
    assert missing_from(shop.cancel().facts) == {"notes": "The database is down."}


@pytest.mark.parametrize(
    "source",
    ["has(facts.a)", "!has( facts.a )", "'a' in facts", "facts['a'] == 1", "has(facts.a.b)"],
)
def test_no_way_of_asking_takes_a_missing_fact_for_an_absent_one(source):
    variables = {"tool": "t", "facts": {MISSING: {"a": "It is down."}}}
    with pytest.raises(NotEvaluable, match="the fact a could not be read"):
        holds(source, variables)
    assert holds(f"tool == 'other' && {source}", variables) is False


def test_a_rule_on_a_missing_fact_fails_closed_but_an_outage_cancels_nothing(world, shop):
    shop.configure(facts=ORDER + NOTES, extra=DENY)
    action = shop.cancel()
    shop.notes["cus_1"] = ToolError("The database is down.")
    assert "the fact notes could not be read" in refusal_of(shop.cancel).message
    assert refusal_of(refresh_facts, action.id).code == "provider_unavailable"
    action = shop.send(action)
    assert (action.state, shop.fake.ledger) == ("approved", [])

    shop.notes["cus_1"] = ["fraud"]
    assert world.run_when_due(world.run_when_due(action)).state == "cancelled"
    assert shop.fake.ledger == []


def test_a_fact_that_only_the_reviewer_reads_does_not_hold_up_sending(shop):
    shop.configure(facts=ORDER + NOTES)
    action = shop.cancel()
    shop.notes["cus_1"] = ToolError("The database is down.")
    assert shop.send(action).state == "succeeded"


def test_nothing_is_staged_or_sent_while_its_owner_cannot_be_read(world, shop):
    shop.configure()
    action = shop.cancel()
    shop.fake.fault("read", "500", times=2)
    assert refusal_of(shop.cancel).status == 503
    assert (shop.send(action).state, shop.fake.ledger) == ("approved", [])
    shop.fake.orders["ord_1"]["customer"] = "cus_2"
    assert world.run_when_due(action).error["code"] == "target_changed"


def test_a_target_that_is_not_there_is_refused(shop):
    shop.configure()
    refusal = refusal_of(shop.cancel, "ord_9")
    assert (refusal.status, refusal.code) == (422, "unknown_target")
    assert "There is no order ord_9" in refusal.message

    knows = READS.replace('owner = "result.customer"', 'not_found_when = "reply.error"')
    shop.configure(keys="", reads=knows)
    assert refusal_of(shop.cancel, "ord_9").code == "unknown_target"


@pytest.mark.parametrize("reads", [READS, READS.replace('owner = "result.customer"', "")])
def test_a_token_cannot_tell_anothers_record_from_none(shop, reads):
    shop.configure(keys=OWNER + DONE, facts=ORDER + NOTES, extra=DENY, reads=reads)
    token = shop.token("cus_1")
    assert shop.cancel(caller=token).scope == "cus_1"
    shop.fake.orders["ord_2"]["status"] = "cancelled"
    theirs = refusal_of(shop.cancel, "ord_2", caller=token)
    del shop.fake.orders["ord_2"]
    nobodys = refusal_of(shop.cancel, "ord_2", caller=token)
    assert (theirs.code, theirs.message) == (nobodys.code, nobodys.message)
    assert theirs.code == "unknown_target"


def test_a_value_that_follows_the_clock_is_no_change(shop):
    shop.configure(facts=ORDER + 'read_at = { value = "now" }')
    action = shop.cancel()
    assert codes(refresh_facts(action.id)) == []
    shop.fake.orders["ord_1"]["total"] += 1
    assert codes(refresh_facts(action.id)) == ["facts_changed"]
