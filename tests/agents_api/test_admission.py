from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from functools import partial

import httpx
import pytest
from django.db import connection
from django.db.models import F

from approvals.access.agents import create_agent, revoke_agent
from approvals.models import Event
from approvals.models.calls import RefusedCalls
from approvals.tasks.calls import count_refused_calls
from tests.agents_api.clients import Rest, events, refund
from tests.harness.commands import eventually

THREE_A_MINUTE = "[limits]\ncalls_per_minute = 3"


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic abc", "Bearer \x00\xff"])
def test_a_call_without_a_valid_key_is_refused(world, client, header):
    response = client.get("/api/v1/tools", headers={"Authorization": header})

    assert (response.status_code, response.json()["status"]) == (401, 401)
    assert response["WWW-Authenticate"].startswith("Bearer")


def test_the_scheme_may_be_in_any_case_and_spaces_do_not_matter(world, client):
    response = client.get("/api/v1/tools", headers={"Authorization": f"bearer  {world.key} "})

    assert response.status_code == 200


def test_a_persons_session_is_no_key(world, client):
    client.force_login(world.admin)

    assert client.get("/api/v1/actions").status_code == 401


def test_revoking_an_agent_ends_its_tokens(host):
    token = host.for_customer("cus_1")
    assert token.get("tools").status_code == 200

    revoke_agent("shop", by=None)

    assert (token.get("tools").status_code, host.get("tools").status_code) == (401, 401)


def test_an_agent_and_its_tokens_share_a_limit_that_spares_other_agents(world, rest, host):
    world.configure(THREE_A_MINUTE)
    token = host.for_customer("cus_1")

    responses = [token.get("tools") for _ in range(3)]

    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 1 <= int(responses[-1]["Retry-After"]) <= 60
    assert "3 calls a minute" in responses[-1].json()["detail"]
    assert rest.get("tools").status_code == 200


def test_throttled_and_unauthenticated_calls_become_one_event_a_minute(world, rest):
    world.configure(THREE_A_MINUTE)
    before = Event.objects.count()
    for _ in range(10):
        rest.get("actions"), Rest("wrong").get("actions")
    minutes = RefusedCalls.objects.values("minute").distinct().count()
    assert Event.objects.count() == before

    RefusedCalls.objects.update(minute=F("minute") - timedelta(minutes=5))
    count_refused_calls(), count_refused_calls()

    counted = events("call.counted")
    rows = [row for event in counted for row in event.detail["counts"]]
    assert len(counted) == minutes
    assert sum(row["count"] for row in rows if row["agent"] == "support-bot") == 7
    assert sum(row["count"] for row in rows if not row["agent"]) == 10


def test_a_minute_still_open_gets_no_event_and_other_commits_still_wait_for_the_disk(world):
    with connection.cursor() as cursor:
        cursor.execute("SET synchronous_commit = on")
        Rest("wrong").get("actions")
        cursor.execute("SHOW synchronous_commit")
        assert cursor.fetchone() == ("on",)
        cursor.execute("RESET synchronous_commit")
    RefusedCalls.objects.update(minute=F("minute") + timedelta(minutes=1))

    count_refused_calls()

    assert (events("call.counted"), RefusedCalls.objects.get().count) == ([], 1)


def test_staging_goes_on_unlimited_while_redis_is_down(world, rest, redis_server):
    world.configure(THREE_A_MINUTE)
    payment = world.payment(10_000, currency="GBP")
    redis_server.stop()

    statuses = [rest.stage("refund_payment", refund(payment, n)).status_code for n in range(1, 6)]

    assert statuses == [201] * 5


def test_both_doors_say_when_to_retry_while_postgresql_is_down(web, postgres_server):
    headers = {"Authorization": f"Bearer {create_agent('bot', grants=[], by=None)[1]}"}
    connection.close()
    postgres_server.stop()
    try:
        post = partial(httpx.post, json={}, headers=headers, timeout=60)
        with ThreadPoolExecutor() as pool:
            responses = list(pool.map(post, [f"{web.url}/api/v1/actions", f"{web.url}/mcp"]))
    finally:
        postgres_server.start()
        connection.close_pool()

    for response in responses:
        assert (response.status_code, response.json()["code"]) == (503, "unavailable")
        assert response.headers["Retry-After"] == "2"
    eventually(lambda: httpx.get(f"{web.url}/api/v1/tools", headers=headers, timeout=60).is_success)
