import re
from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session

from approvals.access.agents import update_agent
from approvals.access.tokens import authenticate
from approvals.models import Agent, AgentKey
from approvals.values.errors import Unauthenticated
from tests.faults.clients import form_with

PAGE = "/manage/agents/support-bot/edit/"


def key_on(reply):
    assert "no-store" in reply["Cache-Control"]
    return re.search(r'id="secret">([^<]+)', reply.text)[1]


def works(key):
    try:
        return bool(authenticate(key))
    except Unauthenticated:
        return False


def rotate(admin, world, overlap):
    typed = {"overlap": overlap, "newest_key": world.caller.key.pk}
    return admin.post("/manage/agents/support-bot/rotate/", typed)


def test_a_new_agents_key_is_shown_once_and_kept_nowhere(admin, world):
    typed = {"name": " Billing-Bot ", "grants": ["refund_payment"], "owner": world.senior.pk}
    key = key_on(admin.post("/manage/agents/new/", typed))
    caller = authenticate(key)
    assert (caller.agent.name, caller.agent.grants) == ("billing-bot", ["refund_payment"])
    assert (caller.agent.owner, caller.key.issued_by) == (world.senior, world.admin)
    assert key not in admin.get("/manage/agents/billing-bot/edit/").text
    assert key not in str([session.get_decoded() for session in Session.objects.all()])
    assert "There is or was an agent" in admin.post("/manage/agents/new/", typed).text


def test_an_agent_may_be_called_new(admin, world):
    world.add_agent("new")
    assert "Revoke this agent" in admin.get("/manage/agents/new/edit/").text


def test_rotating_keeps_the_old_key_for_the_overlap(admin, world):
    new = key_on(rotate(admin, world, "1h"))
    old, newest = AgentKey.objects.order_by("id")
    assert abs(old.expires_at - newest.created_at - timedelta(hours=1)) < timedelta(minutes=1)
    assert works(world.key)
    admin.post(f"/manage/agents/support-bot/keys/{old.pk}/revoke/")
    assert (works(world.key), works(new)) == (False, True)


def test_reloading_after_a_rotation_does_not_end_the_new_key(admin, world):
    new = key_on(rotate(admin, world, "none"))
    assert rotate(admin, world, "none").url == PAGE
    assert (works(world.key), works(new)) == (False, True)


def test_revoking_an_agent_ends_its_keys_and_its_waiting_actions(admin, world):
    waiting = world.refund()
    admin.post("/manage/agents/support-bot/revoke/")
    assert not works(world.key)
    assert world.fresh(waiting).state == "cancelled"
    assert PAGE not in admin.get("/manage/agents/").text
    assert PAGE in admin.get("/manage/agents/?show=revoked").text
    rotate(admin, world, "1h")
    assert "has been revoked" in admin.get(PAGE).text


def test_grants_change_at_once_and_an_owner_waits(admin, world):
    admin.post(PAGE, {"grants": ["tag_transaction"], "owner": world.analyst.pk})
    reply = admin.post(PAGE, {"grants": ["refund_payment"]}, follow=True)
    agent = Agent.objects.get()
    assert (agent.grants, agent.owner) == (["refund_payment"], world.analyst)
    assert "Waiting for a second admin" in reply.text


def test_a_grant_outside_the_configuration_survives_a_save(admin, world):
    world.grant("later_tool")
    assert re.search(r'value="later_tool"[^>]* checked', admin.get(PAGE).text)


@pytest.mark.parametrize(
    "path", ["nobody/revoke/", "nobody/edit/", f"support-bot/keys/{10**30}/revoke/"]
)
def test_what_does_not_exist_is_not_found(admin, path):
    assert admin.post(f"/manage/agents/{path}").status_code == 404


def test_an_old_tab_does_not_give_back_a_grant(admin, world):
    shown = form_with('name="grants"', admin.get(PAGE).text).hidden
    update_agent("support-bot", grants=["tag_transaction"], owner=None, by=None)

    reply = admin.post(PAGE, {**shown, "grants": world.agent.grants})

    assert "changed meanwhile" in reply.text
    assert Agent.objects.get().grants == ["tag_transaction"]
    admin.post(PAGE, {**form_with('name="grants"', admin.get(PAGE).text).hidden, "grants": []})
    assert Agent.objects.get().grants == []
