from django.utils import timezone

from approvals.compliance.report import controls_report, report_period
from approvals.lifecycle.sending import dispatch, leases
from approvals.lifecycle.sending.handwork import record_done, take
from tests.approvals.manual.bank import SEPARATE_TAKER
from tests.console.review.reading import listed, signed_in, submit, text_of, url


def test_the_controls_report_finds_a_taker_whom_a_rule_forbade(world, bank, monkeypatch):
    bank.configure(SEPARATE_TAKER)
    record_done(take(bank.approved().id, by=world.senior).id, by=world.senior, reference="FT1")
    for module in (leases, dispatch):
        monkeypatch.setattr(module, "why_not_take", lambda *_: None)
    unlawful = take(bank.approved().id, by=world.analyst)
    report = controls_report(*report_period(None, timezone.now()))
    assert report.effects == 2
    assert [(each.action_id, each.control) for each in report.exceptions] == [
        (unlawful.id, "taker")
    ]


def test_the_page_works_without_scripts_and_keeps_what_was_typed(world, bank):
    action, client = bank.approved(), signed_in(world.senior, enforce_csrf_checks=True)
    assert listed(client.get("/?view=to_do")) == [action.id]
    assert submit(client, client.get(url(action)), "take", work="take").status_code == 302
    page = client.get(url(action))
    assert "Sign in to the bank, choose Payments" in text_of(page)
    assert "Facts from office" in text_of(page)

    refused = submit(client, page, "work-done", work="done", reference="FT" + "1" * 300)
    assert (refused.status_code, b'value="FT' in refused.content) == (422, True)
    submit(client, refused, "work-done", work="done", reference="FT 1")
    assert (world.fresh(action).state, listed(client.get("/?view=to_do"))) == ("succeeded", [])


def test_those_who_do_not_decide_cannot_take_it(world, bank):
    action = bank.approved()
    for person in (world.compliance, world.admin):
        client = signed_in(person)
        assert "Take it and" not in text_of(client.get(url(action)))
        assert client.post(url(action), {"work": "take"}).status_code == 403
    assert world.fresh(action).attempt_count == 0
