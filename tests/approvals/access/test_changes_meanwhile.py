"""A change that waits for a second admin neither holds up a cut nor is lost to another change."""

from itertools import permutations

import pytest

from approvals.access import links, people
from approvals.access.agents import create_agent, revoke_agent
from approvals.access.limits import parse_limit, typed_form
from approvals.access.second_admin import agree, change, change_agent, invite, reset_sign_in
from approvals.controls import configuration
from approvals.models import Agent
from approvals.models.signin import AccessRequest
from approvals.values.actors import SHELL
from tests.approvals.access.test_second_admin import CHOSEN, ROLE_LIMITS, add, refusal_of

pytestmark = pytest.mark.django_db


@pytest.fixture
def first():
    return add("first", "admin")


@pytest.fixture
def second():
    return add("second", "admin")


def limits(per_action="", per_day=""):
    typed = {"per_action": per_action, "per_day": per_day}
    return {kind: parse_limit(text) for kind, text in typed.items() if text}


def ana():
    return people.find_person("ana")


def test_an_invited_approver_has_a_lower_limit_from_the_start(first, second):
    invited = invite("ana", roles=["analyst"], by=first)
    assert not change("ana", limits=limits("$10"), by=first).request
    _, code = agree(invited.request.pk, by=second)
    person = links.accept(invited.key, code=code, password=CHOSEN)
    assert (person.roles, person.limits) == (["analyst"], limits("$10"))


@pytest.mark.parametrize("order", permutations(["invitation", "limit"]))
def test_an_invitation_and_a_higher_limit_both_hold(first, second, order):
    configuration.apply(ROLE_LIMITS, by=SHELL)
    invited = invite("ana", roles=["analyst"], by=first)
    asked = {"invitation": invited, "limit": change("ana", limits=limits("$900"), by=first)}
    codes = {name: agree(asked[name].request.pk, by=second)[1] for name in order}
    person = links.accept(invited.key, code=codes["invitation"], password=CHOSEN)
    assert (person.roles, person.limits) == (["analyst"], limits("$900"))


def test_adding_to_an_invitation_does_not_let_the_links_holder_get_its_code(first, second):
    invited = invite("ana", roles=["analyst"], by=first)
    assert agree(change("ana", roles=["senior"], by=second).request.pk, by=first)[1] == ""
    assert refusal_of(agree, invited.request.pk, by=first) == "own_request"
    _, code = agree(invited.request.pk, by=second)
    assert links.accept(invited.key, code=code, password=CHOSEN).roles == ["senior"]


def test_a_reset_and_a_cut_and_a_promotion_all_hold(first, second):
    add("ana", "analyst")
    promotion, reset = change("ana", roles=["senior"], by=first), reset_sign_in("ana", by=first)
    assert not change("ana", limits=limits("$10"), by=first).request
    _, code = agree(reset.request.pk, by=second)
    agree(promotion.request.pk, by=second)
    person = links.accept(reset.key, code=code, password=CHOSEN)
    assert (person.roles, person.limits) == (["senior"], limits("$10"))


@pytest.mark.parametrize(
    ("later", "in_the_end"),
    [
        (limits("$10, €50"), limits("$10, €50")),
        (limits("$50, €10"), limits("$90, €10")),
        (limits("$50"), limits("$90")),
        (limits("$70, €50"), limits("$70, €50")),
        (limits("$50, €70"), limits("$90, €70")),
    ],
)
def test_the_later_word_on_a_limit_wins(first, second, later, in_the_end):
    add("ana", "analyst")
    people.update_person("ana", limits=limits("$50, €50"), by=None)
    change("ana", limits=limits("$90, €50"), by=first)
    change("ana", limits=later, by=first)
    for request in AccessRequest.objects.waiting().order_by("-id"):
        agree(request.pk, by=second)
    assert ana().limits == in_the_end


def test_a_new_owner_still_waits_after_the_old_one_is_deactivated(first, second):
    create_agent("bot", grants=[], owner=add("ana", "analyst"), by=None)
    asked = change_agent("bot", grants=[], owner=first, by=first)
    change("ana", active=False, by=first)
    agree(asked.pk, by=second)
    assert (Agent.objects.get().owner, ana().is_active) == (first, False)

    change_agent("bot", grants=[], owner=None, by=first)
    revoke_agent("bot", by=first)
    assert not AccessRequest.objects.waiting().exists()


@pytest.mark.parametrize(
    ("own", "wanted", "at_once"),
    [
        (limits("$50", "$100"), limits("$10", "$900"), limits("$10", "$100")),
        (limits("$50, €50"), limits("$10, €90"), limits("$10, €50")),
        (limits("$50, €50"), limits("$90"), limits("$50")),
        (limits("$50"), limits("€50"), limits("$0")),
        (limits("", "$100"), limits("$10"), limits("$10", "$100")),
        (limits(), limits("$900", "$20"), limits("", "$20")),
        (limits(), limits("$1, €1"), limits("$1")),
        (limits("$900"), limits(), limits("$500")),
    ],
)
def test_a_cut_applies_at_once_while_a_raise_waits(first, second, own, wanted, at_once):
    configuration.apply(ROLE_LIMITS, by=SHELL)
    add("ana", "analyst")
    people.update_person("ana", limits=own, by=None)
    asked = change("ana", limits=wanted, by=first)
    assert ana().limits == at_once
    assert all(parse_limit(typed_form(each)) == each for each in at_once.values())
    agree(asked.request.pk, by=second)
    assert ana().limits == wanted


def test_a_step_down_and_a_cut_apply_at_once_while_a_new_role_waits(first, second):
    add("ana", "senior", "compliance")
    asked = change("ana", roles=["analyst", "admin"], limits=limits("$10"), by=first)
    assert (ana().roles, ana().limits) == (["analyst"], limits("$10"))
    agree(asked.request.pk, by=second)
    assert ana().roles == ["analyst", "admin"]
