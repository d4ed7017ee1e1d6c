"""What it means that an application acts for a person, and how that ends."""

from datetime import UTC, timedelta
from io import StringIO

import pgtrigger
import pytest
from django.core.management import call_command
from django.db import transaction
from django.utils import timezone

from agents_api.callers import identify
from approvals.access import links, people, permits, second_admin
from approvals.access.agents import revoke_agent
from approvals.audit.exports.tables import REGISTER_COLUMNS, register_rows
from approvals.audit.filters import Filters
from approvals.audit.findings import Broken
from approvals.audit.wording import describe
from approvals.audit.working_rows import compare_actions
from approvals.compliance.past_authority import AccessHistory
from approvals.compliance.report import controls_report
from approvals.config.active import active
from approvals.lifecycle.asking.requests import cancel
from approvals.lifecycle.deciding.amending import amend
from approvals.models import Action, AgentKey
from approvals.models.connections import Connection
from approvals.policy.approvable import approvable_by
from approvals.policy.authority import Panel
from approvals.policy.menu import visible_actions
from approvals.values.errors import Conflict, Forbidden, NotFound
from tests.agents_api.clients import events
from tests.console.oauth.application import Application
from tests.console.review.reading import signed_in
from tests.factories import PASSWORD

AGENT = "/manage/agents/support-bot"


def offered_to(person):
    return list(Action.objects.filter(approvable_by(person, active())))


def command(*arguments):
    call_command("oauth", *arguments, stdout=(said := StringIO()))
    return said.getvalue()


def test_whoever_asked_cannot_approve_it_even_once_it_is_lowered(world):
    caller = Application().connect(world.analyst).caller()
    asked = world.refund(caller=caller)
    with pytest.raises(Forbidden, match="You asked for this"):
        world.approve(asked)

    lowered = amend(asked.id, by=world.senior, digest=asked.digest, amount=1000)

    with pytest.raises(Forbidden, match="You asked for this"):
        world.approve(lowered)
    assert (offered_to(world.analyst), offered_to(world.analyst2)) == ([], [lowered])
    assert set(visible_actions(caller)) == {asked, lowered}
    assert world.run(world.approve(lowered, world.analyst2)).state == "succeeded"


def test_the_page_the_log_and_the_register_name_who_asked(world):
    action = world.refund(caller=Application().connect(world.analyst).caller())

    assert "Asked for by analyst" in signed_in(world.senior).get(f"/actions/{action.id}/").text
    assert describe(world.events(action)[0]).startswith("support-bot (for analyst) staged")
    assert describe(*events("connection.made")) == (
        "analyst connected an application at https://chat.example.com to support-bot."
    )
    (row,) = register_rows(Filters(), UTC)
    assert dict(zip(REGISTER_COLUMNS, row, strict=True))["requested_by"] == "analyst"
    assert compare_actions() == 1
    with transaction.atomic(), pgtrigger.ignore("approvals.Action:payload_is_fixed"):
        Action.objects.update(requested_by=None)
    with pytest.raises(Broken, match="person who asked for it"):
        compare_actions()


def test_the_controls_report_finds_an_approval_by_whoever_asked_or_permitted(world, monkeypatch):
    both = world.person("both", "admin", "analyst")
    permits.give("support-bot", "analyst", by=both)
    caller = Application().connect(world.analyst).caller()
    monkeypatch.setattr(Panel, "unfit", lambda *_: None)
    for approver in (world.analyst, both, world.senior):
        world.run(world.approve(world.refund(caller=caller), approver))

    report = controls_report(timezone.now() - timedelta(days=1), timezone.now())

    found = [(one.control, one.message.split()[0]) for one in report.exceptions]
    assert found == [("independent", "analyst"), ("independent", "both")]


def test_the_access_report_shows_who_could_connect_at_the_time(world):
    command("permit", "support-bot", "analyst", "senior")
    then = timezone.now()
    command("withdraw", "support-bot", "analyst")

    assert AccessHistory(then).agent("support-bot").permitted == ["analyst", "senior"]
    assert "Permitted to connect: senior" in signed_in(world.compliance).get("/audit/access/").text


def test_bulk_approval_is_no_way_around_it(world):
    world.configure('[[rules]]\nname = "Small"\nbulk = true')
    mine = world.refund(caller=Application().connect(world.analyst).caller())
    other = world.refund()

    with pytest.raises(Forbidden, match="You asked for this"):
        world.approve(mine, bulk=True)

    assert world.approve(other, bulk=True).state == "approved"


def test_two_people_on_one_agent_share_neither_keys_nor_actions(world):
    ana, ben = (Application().connect(each).caller() for each in (world.analyst, world.senior))
    payment = world.payment()

    hers, his, its = (world.refund(payment, caller=c, key="1") for c in (ana, ben, world.caller))

    assert len({hers.id, his.id, its.id}) == 3
    assert world.refund(payment, caller=ana, key="1").id == hers.id
    assert (list(visible_actions(ana)), list(visible_actions(ben))) == ([hers], [his])
    with pytest.raises(NotFound):
        cancel(ben, hers.id)


def test_an_admin_cannot_approve_what_an_account_of_their_own_making_asks_for(world):
    inviter, permitter = (world.person(name, "admin", "analyst") for name in ("ines", "pat"))
    invited = second_admin.invite("clerk", roles=[], by=inviter)
    clerk = links.accept(invited.key, code="", password=PASSWORD)

    reply = signed_in(permitter).post(f"{AGENT}/permits/give/", {"person": "clerk"}, follow=True)

    assert "ines and pat cannot approve its actions" in reply.text
    action = world.refund(caller=Application().connect(clerk).caller())
    for admin in (inviter, permitter):
        assert not offered_to(admin)
        with pytest.raises(Forbidden, match="a way to use support-bot"):
            world.approve(action, admin)


def test_a_link_for_someone_who_is_permitted_takes_a_second_admin(world):
    people.add_person("clerk", roles=[], password=None, by=None)
    permits.give("support-bot", "clerk", by=None)

    assert second_admin.reset_sign_in("clerk", by=world.admin).request


def test_a_per_customer_agent_cannot_be_opened_to_people(world):
    world.add_agent("shop", per_customer=True)
    with pytest.raises(Conflict, match="one customer at a time"):
        permits.give("shop", "analyst", by=None)


def test_each_way_of_ending_a_connection_works_at_once_and_for_good(world):
    admin, analyst = signed_in(world.admin), world.analyst

    def revoke_at(browser, page):
        grant = Connection.objects.get(person=analyst, ended_at=None).grant_id
        assert grant in browser.get(page).text
        browser.post(f"{page}revoke/", {"connection": grant})

    def deactivate():
        people.update_person("analyst", active=False, by=None)
        people.update_person("analyst", active=True, by=None)

    def revoke_by_number():
        number = Connection.objects.get(person=analyst, ended_at=None).pk
        assert f"analyst\n  {number}: https://chat.example.com" in command("list")
        command("revoke", str(number))

    bystander = Application().connect(world.senior)
    for code, end in (
        ("revoked", lambda: revoke_at(signed_in(analyst), "/manage/profile/connections/")),
        ("revoked", lambda: revoke_at(admin, f"{AGENT}/connections/")),
        ("revoked", revoke_by_number),
        (
            "permit_withdrawn",
            lambda: admin.post(f"{AGENT}/permits/withdraw/", {"person": "analyst"}),
        ),
        ("permit_withdrawn", lambda: command("withdraw", "support-bot", "analyst")),
        ("deactivated", deactivate),
        ("sign_in_changed", lambda: people.set_password("analyst", f"new {PASSWORD}", by=None)),
    ):
        application, before = Application().connect(analyst), len(events("connection.ended"))
        end()
        command("permit", "support-bot", "analyst")
        assert (application.caller(), application.refresh().status_code) == (None, 400), code
        assert [event.detail["code"] for event in events("connection.ended")[before:]] == [code]
    assert bystander.caller()
    revoke_agent("support-bot", by=None)
    assert not bystander.caller()
    assert not Connection.objects.filter(ended_at=None)


def test_a_person_neither_sees_nor_revokes_the_connection_of_another(world):
    application, browser = Application().connect(world.analyst), signed_in(world.senior)
    grant = Connection.objects.get().grant_id

    browser.post("/manage/profile/connections/revoke/", {"connection": grant})

    assert "chat.example.com" not in browser.get("/manage/profile/connections/").text
    assert application.caller()


def test_an_agent_that_only_people_use_is_not_shown_as_never_seen(world):
    AgentKey.objects.update(last_seen_at=None)
    Application().connect(world.analyst).caller()

    (agent,) = signed_in(world.admin).get("/manage/agents/").context["page"].rows

    assert agent.last_seen_at == Connection.objects.get().last_seen_at is not None


def test_a_key_still_costs_one_query_at_the_mcp_door(world, django_assert_num_queries):
    with django_assert_num_queries(1):
        assert identify(f"Bearer {world.key}", "/mcp").person is None
