"""An action's page keeps up with what has happened around it."""

from approvals.lifecycle.asking import requests
from approvals.lifecycle.deciding import decisions
from approvals.lifecycle.deciding.refreshing import refresh_facts
from approvals.lifecycle.deciding.undoing import undo
from approvals.models import Action
from tests.console.review.reading import signed_in, submit, text_of, url


def test_refunds_that_we_paid_count_before_the_facts_list_them(world, analyst):
    payment = world.payment()
    ten, twenty, forty = (world.refund(payment, amount) for amount in (1000, 2000, 4000))
    opened = analyst.get(url(forty)).context["version"]
    for action in (ten, twenty):
        world.run(world.approve(action))
    balance = "Refunded $30.00 $70.00 Left of $100.00 $70.00 $30.00"

    assert balance in text_of(analyst.get(url(forty, f"live/?version={opened}")))
    page = analyst.get(url(forty))
    assert "Refunds $10.00 paid by Secondkey, not yet in these facts $20.00" in text_of(page)
    assert page.context["facts_are_stale"]
    assert "Refunded $0.00 $10.00" in text_of(analyst.get(url(ten)))

    refresh_facts(forty.id)
    page = text_of(analyst.get(url(forty)))
    assert balance in page
    assert "not yet in these facts" not in page


def test_a_failed_refresh_says_so_until_one_works(world):
    analyst, action = signed_in(world.analyst), world.refund()
    background = {"HX-Request": "true", "X-Background": "1"}
    world.office.fault("check", "500")
    analyst.post(url(action, "refresh/"), headers=background)
    assert "may be out of date. No usable answer from office" in text_of(analyst.get(url(action)))
    analyst.post(url(action, "refresh/"), headers=background)
    assert "could not be read again, and" not in text_of(analyst.get(url(action)))


def test_the_last_decision_says_why_its_action_is_waiting_again(world, analyst):
    def strip(action):
        return text_of(analyst.get(url(action, "outcome/")))

    asked, repeated, tightened = (world.refund() for _ in range(3))
    assert strip(asked).endswith("Waiting")
    decisions.ask(asked.id, by=world.analyst, digest=asked.digest, question="Why?")
    requests.answer(world.caller, asked.id, "It broke.")
    assert strip(asked).endswith("The agent answered")

    world.approve(repeated)
    world.office.refund_in_dashboard(repeated.target, repeated.amount)
    world.run_when_due(world.run(repeated))
    assert strip(repeated).endswith("Back with a new warning")

    world.approve(tightened)
    world.configure('[[rules]]\nname = "Two"\napprovals = 2')
    assert strip(tightened).endswith("Back: a rule asks for more approvals")
    assert strip(world.approve(asked)).endswith("Needs another approver")


def test_whoever_stops_an_action_has_decided_it(world):
    action = world.approve(world.refund())
    decisions.stop(action.id, by=world.senior, reason="Wrong order.")
    assert world.fresh(action).decided_by == world.senior


def test_a_write_whose_undo_was_undone_is_in_force_and_can_be_undone_again(world, analyst):
    payment = world.payment()
    action = world.run(world.stage("tag_transaction", transaction_id=payment, tag="new"))
    back = world.run(undo(action.id, by=world.analyst))
    again = undo(back.id, by=world.senior)
    assert "Being restored by senior" in text_of(analyst.get(url(action)))
    world.run(again)

    page = analyst.get(url(action))
    assert "In force again." in text_of(page)
    assert "Undone" not in text_of(page)
    submit(analyst, page, "undo/")
    world.run(Action.objects.get(undo_of=again))
    assert world.office.tag_of(payment) == ""
    page = text_of(analyst.get(url(action)))
    assert "Undone by analyst" in page
    assert "In force again" not in page


def test_a_reversible_write_with_no_undo_says_why(world, analyst):
    def page_with(**reply):
        world.office.always_reply("execute", {"status": "succeeded", **reply})
        action = world.stage("tag_transaction", transaction_id=world.payment(), tag="new")
        return text_of(analyst.get(url(world.run(action))))

    assert "The provider gave no way to undo this write." in page_with()
    page = page_with(undo={"tool": "untag", "arguments": {}, "expect": {}})
    assert "takes the write untag, which the configuration lacks" in page
    assert "Undo this change" not in page


def test_a_new_deadline_is_not_a_day_short(world, analyst):
    world.configure('[[rules]]\nname = "Soon"\nexpires_after = "3d"')
    assert "Expires in 3 days" in text_of(analyst.get(url(world.refund())))
