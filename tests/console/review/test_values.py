"""Only what a tool declares is shown as money or a time."""

import pytest

from tests.console.review.reading import text_of, url

OWN_TOOL = """
[tools.edit_deal]
connector = "office"
effect = "irreversible"
description = "Change one deal."
{more}
[tools.edit_deal.arguments]
type = "object"
required = ["amount", "currency"]
additionalProperties = true
properties.amount.type = "integer"
properties.currency.type = "string"
properties.owner.type = ["string", "null"]
properties.calls.type = "array"
properties.calls.items.properties.on.anyOf = [{{ format = "date-time" }}, {{ type = "null" }}]
"""
MONEY = 'money = { amount = "amount", currency = "currency" }'
MOMENT = "2020-03-04T05:06:00+00:00"


@pytest.fixture
def stage(world):
    def stage(more="", *, facts=None, pinned=None, claims=None, **arguments):
        world.configure(OWN_TOOL.format(more=more))
        world.grant("edit_deal")
        checked = {"target": "deal_1", "facts": facts or {}, "pinned": pinned or {}}
        world.office.always_reply("check", checked)
        case = {"claims": claims or {}}
        return world.stage("edit_deal", case=case, amount=900, currency="USD", **arguments)

    return stage


def test_nothing_is_guessed_from_a_name(stage, analyst):
    facts = {"amount": 700, "currency": "USD", "fee": 30, "made_by": 1700000000, "seen": MOMENT}
    page = text_of(analyst.get(url(stage(facts=facts, claims={"fee": 31}, status="on_hold"))))
    assert "$" not in page
    assert "Before After Amount 700 900" in page
    assert "Amount 900 Currency USD Status on_hold" in page
    assert f"Fee 30 Made by 1700000000 Seen {MOMENT}" in page
    assert "Fee 31 30 Contradicted" in page


def test_declared_money_and_times_are_formatted_at_their_own_path_only(stage, analyst):
    calls = [{"on": MOMENT, "amount": 5}, {"on": "9999-12-31T23:59:59-12:00"}]
    page = text_of(analyst.get(url(stage(MONEY, calls=calls, facts={"total": 77}))))
    assert "Amount $9.00" in page
    assert "On 4 Mar 2020, 05:06 Amount 5 On 9999-12-31T23:59:59-12:00" in page
    assert "Total 77" in page


def test_a_later_declaration_does_not_change_what_a_value_meant(world, stage, analyst):
    action = world.reject(stage())
    world.configure(OWN_TOOL.format(more=MONEY))
    assert "Amount 900 Currency USD" in text_of(analyst.get(url(action)))


def test_null_clears_and_differs_from_every_empty_value(stage, analyst):
    empties = {"owner": None, "text": "", "space": " ", "list": [], "object": {}, "zero": 0}
    page = text_of(analyst.get(url(stage(facts={"deal": {"owner": None}}, deal=empties))))
    for shown in (
        *("Owner None (clears it)", "Text Empty text", "Space Only white space"),
        *("List Empty list", "Object No fields", "Zero 0", "Before After Deal Owner None "),
    ):
        assert shown in page


def test_pinned_values_are_shown_beside_the_arguments(stage, analyst):
    page = text_of(analyst.get(url(stage(pinned={"borne_by": "The seller"}))))
    assert "Currency USD Borne by The seller" in page


def test_built_in_tools_declare_their_facts(world, analyst):
    payment = world.payment(12345)
    chargeback = world.office.open_dispute(payment)
    action = world.stage("submit_chargeback_evidence", chargeback_id=chargeback, explanation="No.")
    page = text_of(analyst.get(url(action)))
    assert "Amount $123.45" in page
    assert "Status Needs response" in page
    assert action.facts["respond_by"] not in page
