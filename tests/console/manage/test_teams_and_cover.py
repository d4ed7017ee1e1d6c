"""Teams and cover, as admins and approvers meet them in the console and at the command line."""

from datetime import timedelta

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from approvals.access import second_admin
from approvals.models import User
from approvals.models.cover import Cover
from approvals.models.signin import AccessRequest
from tests.approvals.teams.staffing import BOTH_TEAMS, away, member
from tests.console.review.reading import decide, signed_in, submit, text_of, url


def teams_of(name):
    return User.objects.get(username=name).teams


def day(offset):
    return (timezone.localdate() + timedelta(days=offset)).isoformat()


def test_joining_a_team_takes_a_second_admin_and_leaving_one_does_not(world):
    sam, other = member(world, "sam", "support"), world.person("other", "admin")
    client, page = signed_in(world.admin), f"/manage/people/{sam.pk}/"
    seen = client.get(page).context["form"]["seen"].value()

    client.post(page, {"seen": seen, "roles": "analyst", "teams": " Finance ;risk"})

    assert teams_of("sam") == []
    assert "finance, risk" in text_of(signed_in(other).get("/manage/people/"))
    second_admin.agree(AccessRequest.objects.get().id, by=other)
    assert teams_of("sam") == ["finance", "risk"]
    assert 'value="finance, risk"' in client.get(page).content.decode()


def test_an_invitation_into_a_team_waits_for_a_second_admin(world):
    invited = second_admin.invite("kim", roles=["compliance"], teams=["risk"], by=world.admin)

    assert invited.request
    assert teams_of("kim") == []


def test_the_command_line_sets_teams(world, monkeypatch):
    monkeypatch.setattr("console.management.commands.user._read_password", lambda _: None)

    call_command("user", "add", "kim", "--role", "analyst", "--team", "Risk", "--team", "legal")
    assert teams_of("kim") == ["legal", "risk"]
    call_command("user", "teams", "kim", "--team", "finance")
    assert teams_of("kim") == ["finance"]
    with pytest.raises(CommandError, match="cannot be a team's name"):
        call_command("user", "teams", "kim", "--team", "=cmd()")
    call_command("user", "teams", "kim", "--none")
    assert teams_of("kim") == []


def test_the_page_says_which_teams_are_still_needed(world):
    world.configure(BOTH_TEAMS)
    sam, sue = member(world, "sam", "support"), member(world, "sue", "support")
    action, client = world.refund(amount=6000), signed_in(sue)
    assert "Too few people can approve this" in text_of(client.get(url(action)))
    assert "Nobody who can approve" in text_of(client.get("/controls/teams/"))

    member(world, "fay", "finance")
    decide(signed_in(sam), action, "approve")

    said = text_of(client.get(url(action)))
    assert "sam approved (support)" in said
    assert "It still needs someone in finance. Who can: fay." in said
    assert "Needs finance" in text_of(client.get("/"))


def test_a_person_names_a_deputy_who_approves_for_them_until_it_is_ended(world):
    world.configure('[[rules]]\nname = "Seniors"\nrole = "senior"')
    first, second = world.refund(), world.refund()
    senior, deputy = signed_in(world.senior), signed_in(world.analyst)
    period = {"first_day": day(0), "last_day": day(0)}

    submit(senior, senior.get("/controls/cover/"), "name-deputy", deputy="analyst", **period)

    assert "You are covering for senior" in text_of(deputy.get("/"))
    decide(deputy, first, "approve")
    assert "analyst approved for senior" in text_of(deputy.get(url(first)))
    opened = deputy.get(url(second))
    submit(senior, senior.get("/controls/cover/"), "/end/")
    refused = submit(deputy, opened, "decide", decision="approve")
    assert "You do not cover for senior now" in text_of(refused)


def test_a_deputy_who_could_count_for_either_team_chooses(world):
    world.configure(BOTH_TEAMS)
    sam = member(world, "sam", "support")
    away(member(world, "fay", "finance"), sam)
    action, client = world.refund(amount=6000), signed_in(sam)

    assert "As yourself (support) For fay (finance)" in text_of(client.get(url(action)))
    decide(client, action, "approve", approve_as="fay")

    assert "Still needs someone in support" in text_of(client.get(url(action)))


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"last_day": "03/04/2027"}, "year, month and day"),
        ({"last_day": "9999-12-31"}, "Check the year"),
        ({"first_day": "0001-01-01"}, "Check the year"),
        ({"last_day": day(-2)}, "must end after it begins"),
        ({"deputy": "admin"}, "Choose another active analyst"),
    ],
)
def test_a_mistake_in_the_cover_form_is_named(world, typed, said):
    form = {"deputy": "analyst", "first_day": day(0), "last_day": day(3)} | typed

    reply = signed_in(world.senior).post("/controls/cover/", form)

    assert said in text_of(reply)
    assert not Cover.objects.exists()
