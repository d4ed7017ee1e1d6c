from datetime import timedelta

import pytest
import time_machine
from django.utils import timezone

from approvals.access.agents import create_agent, revoke_agent, revoke_key, rotate_key, update_agent
from approvals.access.tokens import authenticate, mint
from approvals.models import AgentKey, Event
from approvals.values.errors import Conflict, Forbidden, Invalid, Unauthenticated


def later(**length):
    return time_machine.travel(timezone.now() + timedelta(**length))


def test_a_key_is_stored_only_as_a_digest(world):
    stored = str(list(AgentKey.objects.values())) + str(list(Event.objects.values()))

    assert world.key[5:-4] not in stored
    assert authenticate(f" {world.key}\n").agent == world.agent
    with pytest.raises(Unauthenticated):
        authenticate(AgentKey.objects.get().digest)


def test_a_rotated_key_works_until_the_overlap_ends(world):
    new = rotate_key("support-bot", overlap=timedelta(hours=1), by=world.admin)
    assert authenticate(world.key)

    with later(minutes=61):
        assert authenticate(new)
        with pytest.raises(Unauthenticated, match="revoked"):
            authenticate(world.key)


@pytest.mark.parametrize("end", ["key", "agent", "time"])
def test_a_token_ends_with_its_key_its_agent_or_its_time(world, end):
    *_, host = world.add_agent("shop", per_customer=True)
    token, _ = mint(host, customer="cus_1", ttl_seconds=600)
    assert authenticate(token).customer == "cus_1"

    if end == "key":
        revoke_key(host.key.pk, by=None)
    if end == "agent":
        revoke_agent("shop", by=None)

    with later(seconds=601 if end == "time" else 1), pytest.raises(Unauthenticated):
        authenticate(token)


def test_only_a_per_customer_key_mints_and_only_within_its_grants(world):
    *_, host = world.add_agent("shop", ["refund_payment"], per_customer=True)
    token = authenticate(mint(host, customer="cus_1")[0])

    for caller in (world.caller, token):
        with pytest.raises(Forbidden):
            mint(caller, customer="cus_2")
    with pytest.raises(Forbidden, match="only narrow"):
        mint(host, customer="cus_1", tools=["tag_transaction"])


def test_a_name_is_never_given_out_again(world):
    revoke_agent("support-bot", by=None)

    with pytest.raises(Conflict):
        create_agent(" Support-Bot", grants=[], by=None)
    with pytest.raises(Invalid):
        create_agent("a b", grants=[], by=None)


def test_taking_a_grant_away_cancels_what_waits_under_it(world):
    action = world.refund()

    update_agent("support-bot", grants=["tag_transaction"], owner=None, by=world.admin)

    assert world.fresh(action).error["code"] == "not_granted"
