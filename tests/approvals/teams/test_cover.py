from datetime import timedelta

import pytest
from django.utils import timezone

from approvals.access import cover
from approvals.access.people import update_person
from approvals.audit.wording import describe
from approvals.config.active import active
from approvals.models import Action
from approvals.policy.approvable import approvable_by
from approvals.policy.authority import why_not
from approvals.policy.visibility import may_see
from tests.approvals.teams.staffing import BOTH_TEAMS, FRAUD_QUEUE, away, member, refusal

SENIORS = '[[rules]]\nname = "Seniors"\nrole = "senior"\n'


def limit(**kinds):
    return {kind: {"USD": most} for kind, most in kinds.items()}


def test_a_deputy_approves_in_the_others_place_and_the_record_names_both(world):
    world.configure(SENIORS)
    action = world.refund()
    assert refusal(world.approve, action).code == "role_required"

    away(world.senior, world.analyst)
    action = world.run(world.approve(action))

    told = [describe(event) for event in world.events(action)]
    assert action.state == "succeeded"
    assert "analyst (covering for senior) approved it." in told
    assert "It has the approvals it needs, from analyst for senior." in told


def test_a_deputy_who_needs_no_cover_approves_in_their_own_right_unless_they_choose(world):
    away(world.senior, world.analyst)

    own, chosen = world.approve(world.refund()), world.approve(world.refund(), approve_as="senior")

    assert own.approvals.get().on_behalf_of is None
    assert chosen.approvals.get().on_behalf_of == world.senior
    assert refusal(world.approve, world.refund(), approve_as="analyst2").code == "no_cover"


@pytest.mark.parametrize("lower", ["analyst", "senior"])
def test_the_lower_of_the_two_limits_applies(world, lower):
    world.configure(SENIORS)
    update_person(lower, limits=limit(per_action=3000), by=None)
    away(world.senior, world.analyst)

    assert refusal(world.approve, world.refund(amount=3001)).code == "over_limit"
    assert world.approve(world.refund(amount=3000)).state == "approved"


def test_an_approval_under_cover_uses_up_both_daily_limits(world):
    world.configure(SENIORS + 'over = { USD = "30" }')
    for name in ("analyst", "senior"):
        update_person(name, limits=limit(per_day=5000), by=None)
    away(world.senior, world.analyst)
    world.approve(world.refund(amount=4000))

    for person in (world.analyst, world.senior):
        assert refusal(world.approve, world.refund(amount=1001), person).code == "over_daily_limit"


def test_one_person_never_counts_twice(world):
    world.configure(BOTH_TEAMS + "approvals = 4")
    sam, fay = member(world, "sam", "support"), member(world, "fay", "finance")
    away(fay, sam)
    away(sam, world.analyst)
    by_deputy = world.approve(world.refund(amount=6000), sam, approve_as="fay")
    by_herself = world.approve(world.refund(amount=6000), fay)

    tries = [
        refusal(world.approve, by_deputy, sam),
        refusal(world.approve, by_deputy, fay),
        refusal(world.approve, by_deputy, world.analyst, approve_as="sam"),
        refusal(world.approve, by_herself, sam, approve_as="fay"),
    ]

    assert {each.code for each in tries} == {"already_approved"}


def test_cover_is_not_passed_on(world):
    world.configure(SENIORS)
    away(world.senior, world.analyst)
    away(world.analyst, world.analyst2)

    assert refusal(world.approve, world.refund(), world.analyst2).code == "role_required"


@pytest.mark.parametrize("who", ["analyst", "senior"])
def test_cover_opens_nothing_that_either_asked_for_edited_or_stands_behind(world, who):
    world.configure(SENIORS)
    away(world.senior, world.analyst)
    person = getattr(world, who)
    asked, edited, owned = (world.refund() for _ in range(3))
    asked.requested_by, edited.editors, owned.owner = person, [person.pk], person

    codes = [why_not(world.analyst, action, active()).code for action in (asked, edited, owned)]

    assert codes == ["own_request", "own_edit", "own_agent"]


def test_cover_holds_only_in_its_period_and_what_was_approved_in_it_stands(world):
    world.configure(FRAUD_QUEUE)
    rio = member(world, "rio", "risk")
    first, second = world.refund(amount=8000), world.refund(amount=8000)
    away(rio, world.analyst2, days=20, since=timezone.now() + timedelta(days=10))
    running = away(rio, world.analyst)

    assert not may_see(world.analyst2, "Fraud desk")
    assert Action.objects.filter(approvable_by(world.analyst, active())).count() == 2
    world.approve(first)
    cover.end_cover(running.pk, by=rio)

    assert not may_see(world.analyst, "Fraud desk")
    assert refusal(world.approve, second).code == "not_found"
    assert world.run(first).state == "succeeded"


def test_cover_lapses_at_its_end(world, monkeypatch):
    world.configure(FRAUD_QUEUE)
    ends_at = away(member(world, "rio", "risk"), world.analyst).ends_at
    away(world.senior, world.analyst, days=30)

    monkeypatch.setattr(timezone, "now", lambda: ends_at)

    assert not may_see(world.analyst, "Fraud desk")


@pytest.mark.parametrize("loss", [{"active": False}, {"roles": ["analyst"]}])
def test_an_approval_under_cover_goes_with_the_authority_that_it_borrowed(world, loss):
    world.configure(SENIORS)
    away(world.senior, world.analyst)
    action = world.approve(world.refund())

    update_person("senior", by=None, **loss)

    assert world.fresh(action).state == "pending"


def test_a_rejection_that_only_cover_allowed_names_both(world):
    world.configure(FRAUD_QUEUE)
    away(member(world, "rio", "risk"), world.analyst)

    action = world.reject(world.refund(amount=8000))

    assert describe(world.events(action)[-1]).startswith("analyst (covering for rio) rejected it")


def test_cover_that_makes_no_sense_is_refused_with_its_cause(world):
    me, running = world.senior, away(world.senior, world.analyst)

    assert refusal(away, me, world.analyst2).code == "already_covered"
    assert refusal(away, world.analyst, world.analyst).code == "invalid_deputy"
    assert refusal(away, world.analyst, world.compliance).code == "invalid_deputy"
    assert refusal(away, world.admin, world.analyst).code == "cannot_decide"
    assert "at most 90 days" in refusal(away, world.analyst, me, days=91).message
    assert refusal(away, world.analyst, me, days=-1).code == "invalid_period"
    assert refusal(cover.end_cover, running.pk, by=world.analyst2).code == "not_found"
    assert cover.end_cover(running.pk, by=world.admin).ended_at
