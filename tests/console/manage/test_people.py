import pytest

from approvals.access import people, second_admin
from approvals.models import User
from approvals.models.signin import AccessRequest


def save(client, person, page=None, **typed):
    url = f"/manage/people/{person.pk}/"
    seen = (page or client.get(url)).context["form"]["seen"].value()
    return client.post(url, {"seen": seen, "roles": person.roles, **typed}, follow=True)


def test_a_limit_is_typed_in_major_units_and_shown_in_its_currency(admin, world):
    reply = save(admin, world.analyst, per_action="$1,250.00, jpy 75,000")
    assert people.find_person("analyst").limits == {"per_action": {"USD": 125000, "JPY": 75000}}
    assert "¥75,000, $1,250.00" in reply.text


def test_an_ambiguous_limit_is_explained_and_what_was_typed_stays(admin, world):
    reply = save(admin, world.analyst, per_day="EUR 1.500")
    assert "ambiguous" in reply.text
    assert 'value="EUR 1.500"' in reply.text


def test_the_second_admin_sees_the_whole_of_what_they_agree_to(admin, world, as_person):
    people.update_person("compliance", limits={"per_day": {"USD": 10**9}}, by=None)
    person = people.find_person("compliance")
    assert (
        "A second admin must agree"
        in save(admin, person, roles=["senior"], per_day="USD 10000000").text
    )
    [waiting] = as_person(world.person("second", "admin")).get("/manage/people/").context["waiting"]
    assert waiting.rows[1:] == [
        ("Roles", "", "senior"),
        ("In one action", "", "no limit (by role)"),
        ("In 24 hours", "$10,000,000.00 (own)", "$10,000,000.00 (own)"),
    ]


def test_a_request_that_is_overruled_or_that_nobody_can_agree_to_says_so(admin, world):
    other = world.person("other", "admin")
    assert "Nobody can agree" in save(admin, other, roles=["admin", "senior"]).text
    refused = admin.post(f"/manage/people/{other.pk}/reset/", follow=True)
    assert "secondkey user password other" in refused.text
    assert not AccessRequest.objects.filter(resets_sign_in=True).exists()

    assert "Nobody can agree" not in save(admin, world.analyst, roles=["senior"]).text
    gone = admin.post(f"/manage/people/{world.analyst.pk}/deactivate/", follow=True)
    assert "overrules the request that admin made about analyst" in gone.text


def test_an_old_tab_does_not_put_back_what_has_changed(admin, world):
    old_tab = admin.get(f"/manage/people/{world.compliance.pk}/")
    people.update_person("compliance", roles=[], by=None)
    assert "changed meanwhile" in save(admin, world.compliance, old_tab).text
    assert people.find_person("compliance").roles == []


def test_deactivating_an_approver_returns_what_has_not_been_sent(admin, world):
    action = world.approve(world.refund())
    admin.post(f"/manage/people/{world.analyst.pk}/deactivate/")
    assert world.fresh(action).state == "pending"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ({"name": "ANALYST", "roles": ["analyst"]}, "already a person"),
        ({"name": "<b>x</b>", "roles": ["analyst"]}, "&lt;b&gt;x&lt;/b&gt;"),
        ({"name": "new"}, "at least one role"),
    ],
)
def test_a_faulty_invitation_says_why_and_adds_nobody(admin, typed, message):
    before = User.objects.count()
    assert message in admin.post("/manage/people/invite/", typed).text
    assert User.objects.count() == before


@pytest.mark.parametrize("answer", ["agree", "decline"])
def test_answering_a_request_that_is_gone_says_so(admin, answer):
    reply = admin.post(f"/manage/people/requests/{10**30}/{answer}/", follow=True)
    assert "has been answered" in reply.text


def test_anyone_sets_their_own_time_zone_and_nothing_else(world, as_person):
    client = as_person(world.analyst)
    client.post("/manage/profile/", {"time_zone": "Asia/Kolkata", "roles": ["admin"]})
    assert "valid choice" in client.post("/manage/profile/", {"time_zone": "../etc"}).text
    person = people.find_person("analyst")
    assert (person.time_zone, person.roles) == ("Asia/Kolkata", ["analyst"])


def test_a_role_goes_at_once_even_if_the_rest_of_the_change_waits(world):
    demoted = second_admin.change("senior", by=world.admin, roles=["analyst"])
    assert (demoted.person.roles, demoted.request) == (["analyst"], None)

    people.update_person("analyst", limits={"per_action": {"USD": 100}}, by=None)
    cleared = second_admin.change("analyst", by=world.admin, roles=[], limits={})
    assert (cleared.person.roles, cleared.person.limits) == ([], {"per_action": {"USD": 100}})
    assert cleared.request.after["limits"] == {}

    promoted = second_admin.change("analyst2", by=world.admin, roles=["senior"])
    assert (promoted.person.roles, promoted.request.after["roles"]) == (["analyst"], ["senior"])
