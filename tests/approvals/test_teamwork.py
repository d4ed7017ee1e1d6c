import pytest

from approvals.agents.agent_view import view_of
from approvals.lifecycle.deciding import teamwork
from approvals.values.errors import Conflict, Forbidden, Invalid


def test_a_claim_keeps_others_from_claiming_until_it_lapses(world):
    action = world.refund()
    teamwork.claim(action.id, by=world.analyst)
    with pytest.raises(Conflict, match="analyst has this"):
        teamwork.claim(action.id, by=world.analyst2)
    with pytest.raises(Forbidden):
        teamwork.release(action.id, by=world.analyst2)
    world.pass_time(minutes=31)
    assert teamwork.holder(world.fresh(action)) is None
    teamwork.claim(action.id, by=world.analyst2)
    teamwork.release(action.id, by=world.analyst2)
    assert world.story(action) == ["staged", "claimed", "claimed", "unclaimed"]


def test_only_a_senior_reassigns_and_only_to_someone_who_decides(world):
    action = world.refund()
    teamwork.claim(action.id, by=world.analyst)
    with pytest.raises(Forbidden):
        teamwork.assign(action.id, to="analyst2", by=world.analyst2)
    with pytest.raises(Invalid):
        teamwork.assign(action.id, to="admin", by=world.senior)
    teamwork.assign(action.id, to="analyst2", by=world.senior)
    assert teamwork.holder(world.fresh(action)) == world.analyst2


def test_a_claim_blocks_no_decision_and_ends_with_the_action(world):
    action = world.refund()
    teamwork.claim(action.id, by=world.analyst2)
    assert teamwork.holder(world.reject(action)) is None
    with pytest.raises(Conflict, match="finished"):
        teamwork.claim(action.id, by=world.analyst2)


def test_a_note_is_masked_erasable_and_never_shown_to_the_agent(world):
    action = world.refund()
    before = view_of(action)
    teamwork.add_note(action.id, by=world.analyst, text="Called about 4242 4242 4242 4242")
    event = world.events(action)[-1]
    assert event.personal_detail["note"] == action.remarks.get().text
    assert "4242 4242" not in event.personal_detail["note"]
    assert "Called" not in event.canonical
    assert view_of(world.fresh(action)) == before
