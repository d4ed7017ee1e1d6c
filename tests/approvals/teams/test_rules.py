"""A rule's `teams`, and a queue that is confined to some."""

import pytest

from approvals.access.people import update_person
from approvals.config.active import active
from approvals.config.lint import lint
from approvals.lifecycle.deciding import amending, decisions, teamwork
from approvals.models import User
from approvals.policy.authority import unapprovable
from tests.approvals.teams.staffing import BOTH_TEAMS, FRAUD_QUEUE, member, refusal


@pytest.fixture
def staff(world):
    world.configure(BOTH_TEAMS)
    world.sam, world.sue = member(world, "sam", "support"), member(world, "sue", "Support")
    world.fay, world.bo = member(world, "fay", "finance"), member(world, "bo", "finance, support")
    return world


def test_it_takes_one_approver_from_each_team(staff):
    action = staff.refund(amount=6000)

    assert refusal(staff.approve, action, staff.senior).code == "team_required"
    assert staff.approve(action, staff.sam).state == "pending"
    assert refusal(staff.approve, action, staff.sue).message == "It still needs someone in finance."
    assert staff.run(staff.approve(action, staff.fay)).state == "succeeded"


@pytest.mark.parametrize("second", ["sam", "fay"])
def test_someone_in_both_teams_counts_once_and_for_whichever_is_left(staff, second):
    action = staff.approve(staff.refund(amount=6000), staff.bo)

    assert action.state == "pending"
    assert refusal(staff.approve, action, staff.bo).code == "already_approved"
    assert staff.approve(action, getattr(staff, second)).state == "approved"


def test_places_beyond_the_teams_are_open_to_anyone(staff):
    staff.configure(BOTH_TEAMS + "approvals = 3")
    action = staff.approve(staff.refund(amount=6000), staff.analyst)

    assert refusal(staff.approve, action, staff.analyst2).code == "team_required"
    staff.approve(action, staff.fay)
    assert staff.approve(action, staff.sam).state == "approved"


def test_the_teams_are_held_again_just_before_sending(staff):
    action = staff.approve(staff.approve(staff.refund(amount=6000), staff.sam), staff.fay)
    # With no recheck, as if the process that made the change had died straight after it.
    User.objects.filter(username="fay").update(teams=[])

    action = staff.run(action)

    assert (action.state, staff.office.refunds) == ("pending", [])
    voided = [e.detail for e in staff.events(action) if e.type == "action.approval_voided"]
    assert voided == [{"person": "fay", "code": "team_required"}]


def test_a_team_that_is_joined_later_adds_nothing_to_an_approval(staff):
    action = staff.approve(staff.refund(amount=6000), staff.sam)
    update_person("sam", teams=["support", "finance"], by=None)

    assert refusal(staff.approve, action, staff.sue).code == "team_required"


def test_a_new_rule_keeps_the_approvals_that_fit_and_dropping_it_loosens_nothing(staff):
    staff.configure('[[rules]]\nname = "Two"\napprovals = 2\nhold = "1h"')
    action = staff.approve(staff.approve(staff.refund(amount=6000), staff.sam), staff.sue)

    staff.configure(BOTH_TEAMS)
    staff.configure()

    action = staff.fresh(action)
    assert (action.state, action.required_teams) == ("pending", ["finance", "support"])
    assert [one.person for one in action.approvals.filter(voided_at=None)] == [staff.sam]


def test_lowering_the_amount_keeps_the_teams_and_the_confined_queue(staff):
    staff.configure(BOTH_TEAMS + FRAUD_QUEUE)
    action, rio = staff.refund(amount=8000), member(staff, "rio", "risk")

    lowered = amending.amend(action.id, by=rio, digest=action.digest, amount=1000)

    assert (lowered.required_teams, lowered.queue) == (["finance", "support"], "Fraud desk")


def test_one_person_in_every_team_is_too_few(world):
    world.configure(BOTH_TEAMS)
    member(world, "bo", "support", "finance")
    action = world.refund(amount=6000)
    assert unapprovable([action], active()) == {action.id}

    member(world, "fay", "finance")
    assert not unapprovable([action], active())


def test_an_outsider_can_do_nothing_in_a_confined_queue(world):
    world.configure('[[rules]]\nname = "All"\nqueue = "Everyday"\napprovals = 2\n' + FRAUD_QUEUE)
    action, auditor = world.refund(amount=8000), world.person("auditor", "compliance", "analyst")
    lead = member(world, "lead", "risk", role="senior")

    assert action.queue == "Fraud desk"
    for person, code in ((world.senior, "not_found"), (auditor, "outside_queue")):
        form = {"by": person, "digest": action.digest}
        tries = [
            refusal(world.approve, action, person),
            refusal(world.reject, action, person),
            refusal(decisions.ask, action.id, **form, question="Why?"),
            refusal(amending.amend, action.id, **form, amount=100),
            refusal(teamwork.claim, action.id, by=person),
        ]
        assert {each.code for each in tries} == {code}
    assert refusal(teamwork.assign, action.id, to="analyst", by=lead).code == "outside_queue"


def test_confining_a_queue_voids_an_outsiders_approval(world):
    world.configure(FRAUD_QUEUE.partition("[queues")[0])
    action = world.approve(world.refund(amount=8000))

    world.configure(FRAUD_QUEUE)

    assert world.run(action).state == "pending"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ('[[rules]]\nname = "A"\nteams = []', "name one team or more"),
        ('[[rules]]\nname = "A"\nteams = ["a", "A"]', "a is listed twice"),
        ('[[rules]]\nname = "A"\nteams = ["<b>"]', "cannot be a team's name"),
        (FRAUD_QUEUE.replace('s."Fraud desk', 's."Fraud dsek'), "did you mean Fraud desk?"),
    ],
)
def test_a_mistake_about_teams_is_named(world, written, said):
    with pytest.raises(Exception, match=said):
        world.configure(written)


def test_a_rule_whose_teams_cannot_see_its_queue_is_pointed_out(world):
    world.configure(FRAUD_QUEUE.replace("queue =", 'teams = ["risk", "finance"]\nqueue ='))

    assert any("finance cannot see" in warning for warning in lint(active()))
