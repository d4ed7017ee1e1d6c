import tomllib

from approvals.access import people
from approvals.drafting import checking, drafts
from tests.approvals.drafting.steps import RULES, text_in_force, trail
from tests.console.drafting.forms import DRAFT, as_typed, opened, send
from tests.console.review.reading import text_of


def draft_text(world):
    return drafts.draft_of(world.admin).text


def test_a_form_changes_only_what_was_typed(world, admin):
    for path in ("rules/0/", "rules/1/", "budgets/0/", "limits/senior/", "text/"):
        assert send(admin, path).status_code == 302
        assert draft_text(world) == text_in_force()

    send(admin, "rules/0/", over="usd 1,200.00, 450,00 EUR", escalate_after="")
    expected = text_in_force().replace('"500.00"', '"1200.00"')
    assert draft_text(world) == expected.replace('escalate_after = "4h"\n', "")


def test_each_kind_of_entry_is_added_and_removed(world, admin):
    people.update_person("analyst", teams=["finance"], by=None)
    rule = {"name": "Big <b>", "over": "$900", "teams": ["finance"], "confirm": ["amount"]}
    send(admin, "rules/new/", **rule, bulk="False", require_evidence="on", hold="30 minutes")
    send(admin, "checks/new/", name="Small", warn="It is large.", over="JPY 5000")
    send(admin, "budgets/new/", name="None", per="all", window="7 days", max_count="0")
    send(admin, "limits/analyst/", per_action="USD 2000")
    written = tomllib.loads(draft_text(world))
    assert written["rules"][2:] == [
        rule
        | {
            "over": {"USD": "900.00"},
            "require_evidence": True,
            "bulk": False,
            "hold": "30 minutes",
        },
        {"name": "Small", "warn": "It is large.", "over": {"JPY": "5000"}},
    ]
    assert written["budgets"][1] == {
        "name": "None",
        "per": "all",
        "window": "7 days",
        "max_count": 0,
    }
    assert written["approver_limits"] == {"analyst": {"per_action": {"USD": "2000.00"}}}
    page = text_of(admin.get(DRAFT))
    assert all(f"{name} New" in page for name in ("Big <b>", "Small", "None"))
    page = text_of(admin.get(f"{DRAFT}review/"))
    assert "Rule: Big <b> New" in page
    assert "Before In one action: no limit. In 24 hours: no limit. After In one action: $2," in page

    for path in ("rules/3/", "rules/2/", "budgets/1/", "limits/analyst/"):
        send(admin, path, remove="")
    assert draft_text(world) == text_in_force()


def test_a_mistake_is_named_as_it_is_typed_and_nothing_typed_is_lost(world, admin):
    mistakes = [
        ({"over": "500"}, "one currency"),
        ({"over": "USD 1.234"}, "1.234"),
        ({"hold": "soon"}, "is not a length of time"),
        ({"when": "total >"}, "the expression is wrong"),
        ({"name": "Tags"}, "That name is taken"),
        ({"tools": ["tag_transaction"]}, "tag_transaction has no amount"),
        ({"approvals": "", "escalate_after": ""}, "Say what happens then"),
        ({"detail": "facts.nothing"}, "Not every ticked tool has that"),
        ({"deny": "Card 4242 4242 4242 4242"}, "card number"),
    ]
    for typed, told in mistakes:
        assert told in text_of(as_typed(admin, "rules/0/", **typed))
    refused = send(admin, "rules/0/", name="Kept", when="total >")
    assert (refused.status_code, b'value="Kept"' in refused.content) == (422, True)

    hostile = f'{text_in_force()}[retention]\npersonal = "1s"'
    assert "only a shell" in text_of(as_typed(admin, "text/", text=hostile))
    assert "did you mean approvals?" in text_of(
        as_typed(admin, "text/", text=text_in_force().replace("approvals =", "aprovals ="))
    )
    assert trail() == []
    assert 'personal = "1s"' in text_of(send(admin, "text/", text=hostile))
    assert (trail(), draft_text(world)) == ([("change_refused", "admin")], text_in_force())


def test_a_condition_is_built_from_a_detail_and_tried_on_the_latest_actions(world, admin):
    world.refund(reason="duplicate")
    world.refund()
    check = {"name": "C", "warn": "W", "tools": ["refund_payment"]}
    for detail, comparison, value, caught in [
        ("arguments.reason", "is not", "duplicate", 1),
        ("facts.disputed", "is no", "", 2),
        ("facts.paid_at", "is longer ago than", "3650 days", 0),
        ("facts.paid_at", "is within the last", "3650 days", 2),
        ("facts.refunds", "has fewer items than", "1", 2),
        ("arguments.transaction_id", "contains", "\"') || true \\ é", 0),
        ("'possible_duplicate' in warnings", "is not raised", "", 2),
    ]:
        typed = {"detail": detail, "comparison": comparison, "value": value}
        told = text_of(as_typed(admin, "checks/new/", **check, **typed))
        assert f"{caught} of the latest 2" in told
        assert "could not be worked out" not in told
        assert f"” {comparison}" in told or "||" in value

    send(
        admin,
        "checks/new/",
        **check,
        when="false || true",
        detail="facts.disputed",
        comparison="is yes",
    )
    config = checking.resolved(drafts.draft_of(world.admin))
    assert config.rules[-1].when == "(false || true) && facts.disputed == true"


def test_a_form_that_was_open_during_another_change_undoes_nothing(world, admin):
    form = opened(admin, "rules/0/")
    world.configure(f'[[rules]]\nname = "First"\napprovals = 3\n{RULES}')
    admin.post(f"{DRAFT}rules/0/", form | {"approvals": "4"})
    assert admin.post(f"{DRAFT}rules/0/", form | {"approvals": "5"}).status_code == 409
    page = text_of(admin.get(f"{DRAFT}review/"))
    assert "Version 3 came into force after you began" in page
    assert "Propose it" not in page

    admin.post(f"{DRAFT}update/")
    assert [rule.get("approvals") for rule in tomllib.loads(draft_text(world))["rules"]] == [
        3,
        4,
        None,
    ]
