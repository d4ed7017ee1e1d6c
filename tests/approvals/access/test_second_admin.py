"""Every way in which one admin might make their own second approver."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.db import connection
from django.utils import timezone

from approvals.access import links, people, second_admin
from approvals.access.agents import create_agent
from approvals.access.second_admin import agree, change, decline, invite, reset_sign_in
from approvals.controls import configuration
from approvals.models import Agent, Event
from approvals.values.actors import SHELL
from approvals.values.errors import Refusal
from tests.factories import PASSWORD

pytestmark = pytest.mark.django_db

CHOSEN = "a password of their own"
ROLE_LIMITS = """
version = 1
[approver_limits.analyst]
per_action = { USD = "500.00" }
"""


def add(name, *roles):
    return people.add_person(name, roles=roles, password=PASSWORD, by=None)


@pytest.fixture
def first():
    return add("first", "admin", "analyst")


@pytest.fixture
def second():
    return add("second", "admin")


def roles_of(name):
    return people.find_person(name).roles


def refusal_of(function, *arguments, **keywords):
    with pytest.raises(Refusal) as raised:
        function(*arguments, **keywords)
    return raised.value.code


@pytest.mark.parametrize("role", ["analyst", "senior", "admin"])
def test_an_invited_approver_or_admin_has_nothing_until_a_second_admin_agrees(first, second, role):
    asked = invite("new", roles=[role], by=first)
    assert roles_of("new") == []
    assert refusal_of(links.accept, asked.key, code="", password=CHOSEN) == "no_such_link"
    assert refusal_of(agree, asked.request.pk, by=first) == "own_request"

    _, code = agree(asked.request.pk, by=second)
    person = links.accept(asked.key, code=f" {code.lower().replace('-', ' ')}", password=CHOSEN)
    assert person.roles == [role]
    assert person.check_password(CHOSEN)
    granted = Event.objects.get(type="person.updated")
    assert (granted.actor, granted.detail["asked_by"]) == ("second", "first")


def test_neither_half_of_a_link_works_alone_and_the_whole_works_once(first, second):
    asked = invite("new", roles=["analyst"], by=first)
    _, code = agree(asked.request.pk, by=second)
    assert refusal_of(links.accept, asked.key, code="", password=CHOSEN) == "wrong_code"
    assert refusal_of(links.accept, code, code=code, password=CHOSEN) == "no_such_link"
    assert refusal_of(links.accept, asked.key, code=code, password="short") == "weak_password"
    links.accept(asked.key, code=code, password=CHOSEN)
    assert refusal_of(links.accept, asked.key, code=code, password=CHOSEN) == "no_such_link"
    log = " ".join(Event.objects.values_list("canonical", flat=True))
    assert not any(secret in log for secret in (asked.key, code, CHOSEN))


def test_halves_from_two_requests_do_not_fit_together(first, second):
    mine = invite("new", roles=["analyst"], by=first)
    agree(mine.request.pk, by=second)
    theirs = reset_sign_in("new", by=second)
    _, code = agree(theirs.request.pk, by=first)
    assert refusal_of(links.accept, mine.key, code=code, password=CHOSEN) == "no_such_link"


def test_promoting_a_person_whom_one_admin_invited_takes_away_that_password(first, second):
    puppet = links.accept(
        invite("puppet", roles=["compliance"], by=first).key, code="", password=CHOSEN
    )
    Authenticator.objects.create(user=puppet, type="webauthn", data={})
    people.set_password("puppet", "changed by the puppet", by=puppet)

    asked = change("puppet", roles=["analyst"], by=first)
    agree(asked.request.pk, by=second)

    assert not people.find_person("puppet").has_usable_password()
    assert not Authenticator.objects.exists()
    assert refusal_of(links.accept, asked.key, code="", password=CHOSEN) == "wrong_code"


def test_a_password_change_that_was_overtaken_by_a_reset_does_not_land(first, second):
    signed_in = add("ana", "analyst")
    agree(reset_sign_in("ana", by=first).request.pk, by=second)
    assert refusal_of(people.set_password, "ana", CHOSEN, by=signed_in) == "signed_out"


def test_a_one_admin_link_cannot_be_slipped_in_under_a_waiting_request(first, second):
    decline(invite("new", roles=["analyst"], by=first).request.pk, by=first)
    asked = change("new", roles=["analyst"], by=first)
    links.accept(reset_sign_in("new", by=first).key, code="", password=CHOSEN)
    assert refusal_of(agree, asked.request.pk, by=second) == "no_such_request"


def test_a_mislaid_invitation_is_replaced_with_the_same_roles(first, second):
    mislaid = invite("new", roles=["senior"], by=first)
    again = reset_sign_in("new", by=first)
    _, code = agree(again.request.pk, by=second)
    assert refusal_of(links.find, mislaid.key) == "no_such_link"
    assert links.accept(again.key, code=code, password=CHOSEN).roles == ["senior"]


def test_an_unused_one_admin_link_dies_when_the_shell_gives_a_deciding_role(first):
    key = invite("new", roles=["compliance"], by=first).key
    people.update_person("new", roles=["analyst"], by=None)
    assert refusal_of(links.accept, key, code="", password=CHOSEN) == "no_such_link"


@pytest.mark.parametrize("stripped_first", [False, True])
def test_one_admin_cannot_reset_a_password_or_a_second_factor(first, second, stripped_first):
    Authenticator.objects.create(user=add("ana", "analyst"), type="totp", data={})
    if stripped_first:
        change("ana", roles=[], by=first)
    asked = reset_sign_in("ana", by=first)
    assert people.find_person("ana").check_password(PASSWORD)
    assert Authenticator.objects.exists()
    assert refusal_of(links.find, asked.key) == "no_such_link"

    agree(asked.request.pk, by=second)
    assert not people.find_person("ana").check_password(PASSWORD)
    assert not Authenticator.objects.exists()


def test_a_person_with_single_sign_on_gets_no_link_and_no_role_from_the_console(first, second):
    Authenticator.objects.create(user=add("ana", "analyst"), type="totp", data={})
    people.link_single_sign_on("ana", "subject-1", by=None)
    assert refusal_of(change, "ana", roles=["senior"], by=first) == "single_sign_on"
    asked = reset_sign_in("ana", by=first)
    assert (asked.key, agree(asked.request.pk, by=second)[1]) == ("", "")
    assert not Authenticator.objects.exists()


def test_deactivating_is_immediate_and_reactivating_takes_two(first, second):
    add("ana", "analyst")
    assert not change("ana", active=False, by=first).request
    asked = change("ana", active=True, by=first)
    assert not people.find_person("ana").is_active
    agree(asked.request.pk, by=second)
    assert people.find_person("ana").decides


def test_a_link_does_not_survive_deactivation_or_its_lifetime(first):
    gone, late = (invite(name, roles=["compliance"], by=first).key for name in ("gone", "late"))
    change("gone", active=False, by=first)
    people.update_person("gone", active=True, by=None)
    assert refusal_of(links.find, gone) == "no_such_link"
    with time_machine.travel(timezone.now() + links.LIFETIME):
        assert refusal_of(links.find, late) == "no_such_link"


@pytest.mark.parametrize(
    ("roles", "own", "wanted", "waits"),
    [
        (["analyst"], {}, {"per_action": {"USD": 49999}}, False),
        (["analyst"], {}, {"per_day": {"USD": 10**9}}, False),
        (["analyst"], {}, {"per_action": {"USD": 50001}}, True),
        (["analyst"], {}, {"per_action": {"USD": 50000, "EUR": 1}}, True),
        (["analyst"], {"per_action": {"USD": 100}}, {}, True),
        (["senior"], {"per_day": {"USD": 100}}, {}, True),
        (["senior"], {"per_day": {"USD": 100, "EUR": 1}}, {"per_day": {"USD": 100}}, False),
        ([], {}, {"per_action": {"USD": 10**9}}, True),
        ([], {"per_action": {"USD": 100}}, {}, True),
    ],
)
def test_a_limit_that_is_raised_or_removed_waits(first, roles, own, wanted, waits):
    configuration.apply(ROLE_LIMITS, by=SHELL)
    add("ana", *roles)
    people.update_person("ana", limits=own, by=None)
    assert bool(change("ana", limits=wanted, by=first).request) is waits
    assert people.find_person("ana").limits == (own if waits else wanted)


def test_nobody_agrees_to_a_change_about_themselves(first, second):
    asked = change("second", roles=["admin", "senior"], by=first)
    assert refusal_of(agree, asked.request.pk, by=second) == "about_you"
    assert Event.objects.get(type="access.change_refused").detail == {"code": "about_you"}


def test_only_someone_who_is_an_admin_right_now_can_agree(first, second):
    asked = change("first", roles=["admin", "senior"], by=first)
    people.update_person("second", active=False, by=None)
    for person in (second, add("ana", "senior")):
        assert refusal_of(agree, asked.request.pk, by=person) == "not_an_admin"


@pytest.mark.parametrize("changes", [{"active": False}, {"roles": ["analyst"]}])
def test_an_admin_cannot_end_their_own_access(first, changes):
    assert refusal_of(change, "first", by=first, **changes) == "own_admin_role"


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda asked, by: change("ana", active=False, by=by),
        lambda asked, by: change("ana", roles=["analyst", "admin"], by=by),
        lambda asked, by: change("first", roles=["analyst"], by=by),
        lambda asked, by: change("first", active=False, by=by),
        lambda asked, by: decline(asked.pk, by=by),
    ],
    ids=["person changed", "asked again", "asker demoted", "asker deactivated", "declined"],
)
def test_a_request_that_was_overtaken_cannot_be_agreed_to(first, second, meanwhile):
    add("ana", "analyst")
    asked = change("ana", roles=["senior"], by=first).request
    meanwhile(asked, second)
    assert refusal_of(agree, asked.pk, by=second) == "no_such_request"
    assert roles_of("ana") == ["analyst"]


def test_a_request_lapses(first, second):
    asked = change("first", roles=["admin", "senior"], by=first).request
    with time_machine.travel(timezone.now() + second_admin.PATIENCE + timedelta(seconds=1)):
        assert refusal_of(agree, asked.pk, by=second) == "no_such_request"


def test_an_owner_stays_until_a_second_admin_agrees(first, second):
    create_agent("bot", grants=[], by=None)
    assert not second_admin.change_agent("bot", grants=[], owner=first, by=first)
    asked = second_admin.change_agent("bot", grants=[], owner=None, by=first)
    assert Agent.objects.get().owner == first
    agree(asked.pk, by=second)
    assert Agent.objects.get().owner is None


def test_an_owner_cannot_agree_to_being_relieved(first, second):
    create_agent("bot", grants=[], owner=first, by=None)
    asked = second_admin.change_agent("bot", grants=[], owner=second, by=second)
    assert refusal_of(agree, asked.pk, by=first) == "about_you"


@pytest.mark.django_db(transaction=True)
def test_two_admins_who_remove_each_other_at_once_leave_one(first, second):
    def remove(admin, other):
        try:
            change(other, active=False, by=admin)
        except Refusal as refusal:
            return refusal.code
        finally:
            connection.close()
        return "done"

    with ThreadPoolExecutor() as pool:
        results = pool.map(remove, (first, second), ("second", "first"))
    assert sorted(results) == ["done", "not_an_admin"]
