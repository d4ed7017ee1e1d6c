"""Money in a tool of one's own: any unit, at any depth, against what is available."""

import json

import pytest

from approvals.agents.agent_view import view_of
from approvals.lifecycle import admission
from approvals.lifecycle.asking.previewing import preview
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.tools.amounts import money_of
from approvals.tools.arguments import normalise
from approvals.values.errors import Forbidden, Invalid
from tests.approvals.tools.own import fields, own, refusal, table
from tests.console.review.reading import signed_in, text_of, url

AMOUNT = fields(value={"type": ["string", "number"]}, code={"type": "string"})
SCHEMA = fields(
    account={"type": "string"},
    body={"anyOf": [fields(amount=AMOUNT, note={"type": "string"}), {"type": "null"}]},
)
NESTED = 'amount = "body.amount.value", currency = "body.amount.code", unit = "major"'
AVAILABLE = NESTED + ', available = "facts.account.left"'


def asking(value, code="USD", **more):
    return {"account": "acc_1", "body": {"amount": {"value": value, "code": code}, **more}}


@pytest.fixture(scope="module")
def tool():
    return own(SCHEMA, more=f'target = "account"\nmoney = {{ {NESTED} }}')


@pytest.mark.parametrize(
    ("value", "code", "minor"),
    [
        ("19.99", "USD", 1999),
        (19.99, "USD", 1999),
        (5, "JPY", 5),
        ("1.005", "KWD", 1005),
        (0, "USD", 0),
    ],
)
def test_an_amount_is_read_exactly_and_sent_as_given(tool, value, code, minor):
    arguments = normalise(tool, asking(value, code))

    assert arguments == asking(value, code)
    assert money_of(tool, arguments, {}).amount == minor


@pytest.mark.parametrize(
    "sent",
    [
        *(asking(value) for value in ("1.005", 0.1 + 0.2, "1.000", -1, "1e3", "1,00", True, 1e10)),
        asking("5.5", "JPY"),
        {"account": "acc_1"},
        {"account": "acc_1", "body": None},
    ],
)
def test_an_amount_that_is_missing_or_would_be_rounded_is_refused(tool, sent):
    assert "arguments.body.amount.value: must be" in refusal(tool, sent)


def test_a_key_that_only_spells_the_path_is_not_the_amount(tool):
    arguments = normalise(tool, asking("900.00", **{"amount.value": "1.00"}))

    assert money_of(tool, arguments, {}).amount == 90000


class Credits:
    def __init__(self, world):
        self.world = world

    def declare(self, money=AVAILABLE, more="", left="100.00"):
        keys = f'target = "account"\nsensitive = ["body.note"]\nmoney = {{ {money} }}\n'
        self.world.configure(table(SCHEMA, more=keys, effect="irreversible") + more)
        self.world.grant("own")
        self.world.office.always_reply("lookup", {"status": "absent"})
        self.world.office.always_reply("execute", {"status": "succeeded", "result": {"note": "x"}})
        self.facts(left=left)

    def facts(self, **account):
        reply = {"target": "acc_1", "customer": "cus_1", "facts": {"account": account}}
        self.world.office.always_reply("check", reply)

    def ask(self, value, **more):
        return self.world.stage("own", **asking(value, **more))

    def pay(self, action):
        return self.world.run(self.world.approve(action, reason="Checked."))


@pytest.fixture
def credits(world):
    return Credits(world)


def test_open_actions_reserve_what_is_available(credits):
    credits.declare()
    credits.ask("60.25")

    with pytest.raises(Invalid) as refused:
        credits.ask("39.76")

    assert (refused.value.code, refused.value.extra["available"]) == ("exceeds_available", 39.75)
    assert credits.ask(39.75).amount == 3975


def test_the_page_and_a_preview_say_what_is_available(credits, world):
    credits.declare()
    first, second = credits.ask("60.25"), credits.ask("10.00")

    page = text_of(signed_in(world.analyst).get(url(second)))
    assert "Available $100.00 $90.00" in page
    assert "Other open writes hold $60.25" in page
    for value, outcome in (("29.75", "reviewed"), ("29.76", "refused")):
        seen = preview(world.caller, tool=first.tool, arguments=asking(value))
        assert (seen.outcome, seen.available) == (outcome, 29.75)


def test_an_available_that_cannot_be_worked_out_refuses(credits):
    credits.declare(left="plenty")

    with pytest.raises(Invalid, match="could not be worked out"):
        credits.ask("1.00")


@pytest.mark.parametrize("guarded", [True, False])
def test_a_write_that_lands_while_the_facts_are_read_still_counts(
    world, credits, monkeypatch, guarded
):
    credits.declare()
    first = world.approve(credits.ask("60.00"))
    world.office.before("check", lambda: world.in_thread(world.run, first))
    if guarded:
        with pytest.raises(Invalid, match=r"\$40.00 is left"):
            credits.ask("70.00")
    else:
        # The control: counting only what is open lets $130 out of $100.
        holders = admission.holders_beside
        monkeypatch.setattr(
            admission, "holders_beside", lambda *it: [a for a in holders(*it) if a.is_open]
        )
        assert credits.ask("70.00").state == "pending"
    assert world.fresh(first).state == "succeeded"


def test_before_sending_only_the_providers_own_figure_is_final(world, credits):
    credits.declare()
    first, second = credits.ask("60.00"), credits.ask("40.00")
    world.office.always_reply("execute", {"status": "submitted"})
    credits.pay(first)
    credits.facts(left="40.00")

    assert credits.pay(second).error["code"] == "waiting_for_room"

    credits.facts(left="39.99")
    failed = world.run_when_due(second)
    assert (failed.state, failed.error["code"]) == ("failed", "exceeds_available")
    assert world.office.executions == 1


def test_a_figure_that_never_falls_has_all_our_writes_taken_from_it(credits):
    credits.declare(AVAILABLE + ", available_is_net = false")
    credits.pay(credits.ask("60.00"))

    with pytest.raises(Invalid, match=r"\$40.00 is left"):
        credits.ask("41.00")


@pytest.mark.parametrize(
    ("account", "warned"),
    [({"left": "40.00"}, False), ({"left": "35.00"}, True), ({"left": "40.00", "shut": 1}, True)],
)
def test_a_fact_that_only_our_own_write_moved_is_no_news(credits, account, warned):
    credits.declare()
    first, second = credits.ask("60.00"), credits.ask("30.00")
    credits.pay(first)
    credits.facts(**account)

    assert bool(refresh_facts(second.id).warnings) == warned


@pytest.mark.parametrize(("given", "lowered"), [("60.00", "12.50"), (60, 12.5)])
def test_a_lowered_amount_keeps_the_tools_unit_and_type(world, credits, given, lowered):
    credits.declare()
    action = credits.ask(given, note="Sorry.")

    amended = amend(action.id, by=world.senior, digest=action.digest, amount=1250)

    assert amended.arguments == asking(lowered, note="Sorry.")


def test_the_same_amount_written_another_way_is_a_duplicate(credits):
    credits.declare()
    credits.ask("20.00")

    assert [warning["code"] for warning in credits.ask(20).warnings] == ["possible_duplicate"]


def test_an_amount_fact_of_zero_is_staged_and_pinned(credits):
    credits.declare('amount = "facts_of.none", fixed_currency = "usd", unit = "major"')
    reply = {"target": "acc_1", "facts": {"facts_of": {"none": 0}}}
    credits.world.office.always_reply("check", reply)

    action = credits.ask("5")

    assert (str(action.money), action.pinned) == ("$0.00", {"facts_of.none": 0})


def test_a_nested_sensitive_argument_is_sent_but_neither_logged_nor_shown(world, credits):
    credits.declare()

    action = credits.pay(credits.ask("5.00", note="Sorry about your hip."))

    assert action.state == "succeeded"
    assert action.arguments == asking("5.00", note="Sorry about your hip.")
    assert action.result == {"note": "[redacted]"}
    assert view_of(action).arguments == asking("5.00", note="[redacted]")
    kept = [event.canonical for event in world.events(action)]
    assert "hip." not in json.dumps([kept, action.public_arguments])


def test_a_waiting_action_is_cancelled_when_its_unit_changes(world, credits):
    credits.declare(NESTED)
    action = credits.ask(60)

    credits.declare(NESTED.replace("major", "minor"))

    assert world.fresh(action).error["code"] == "tool_changed"


LIMITS = """
[approver_limits.analyst]
per_day = { USD = "30" }
[[budgets]]
name = "Everything"
per = "all"
window = "1d"
max = { USD = "30" }
"""


def test_money_that_comes_in_counts_only_where_its_tool_is_named(world, credits):
    credits.declare(NESTED + ', direction = "in"', LIMITS)
    assert credits.pay(credits.ask("500.00")).state == "succeeded"
    reply = {"amount_paid": 9000, "currency": "USD", "refunds": []}
    world.office.always_reply("check", {"target": "txn_1", "facts": reply})
    assert world.approve(world.refund("txn_1", 3000)).state == "approved"

    credits.declare(NESTED + ', direction = "in"', LIMITS + 'tools = ["own"]')
    with pytest.raises(Forbidden, match="Everything"):
        credits.ask("1.00")
