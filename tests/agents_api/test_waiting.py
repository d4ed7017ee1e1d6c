import asyncio
import time

import httpx
import psutil
import pytest
from django.db import connection

from approvals.access.agents import revoke_key
from approvals.lifecycle.deciding import decisions
from approvals.models import AgentKey
from console.stack import ports
from tests.agents_api.clients import CASE, called, events, mcp_client, refund, run, sync
from tests.harness.commands import Running
from tests.harness.processes import environment


@pytest.fixture
def action(world):
    return world.refund(world.payment(5000), 100)


def http_client(url, key):
    return httpx.AsyncClient(
        base_url=f"{url}/api/v1/",
        headers={"Authorization": f"Bearer {key}"},
        timeout=90,
        limits=httpx.Limits(max_connections=None),
    )


def while_waiting(url, world, action, change):
    """The reply to a wait of a minute, during which `change` happens."""

    async def scenario():
        async with http_client(url, world.key) as http:
            waiting = asyncio.create_task(http.get(f"actions/{action.id}?wait=60"))
            await asyncio.sleep(0.1)
            await http.get("actions")
            await asyncio.sleep(0.5)
            assert not waiting.done()
            await sync(change)
            return await asyncio.wait_for(waiting, 45)

    return run(scenario())


def reject(world, action):
    decisions.reject(action.id, by=world.analyst, digest=action.digest, reason="No photos.")


def test_a_wait_that_runs_out_is_still_pending(web, world, action):
    started = time.monotonic()
    response = httpx.get(
        f"{web.url}/api/v1/actions/{action.id}?wait=0.5",
        headers={"Authorization": f"Bearer {world.key}"},
        timeout=60,
    )

    assert time.monotonic() - started >= 0.5
    assert (response.json()["state"], response.json()["done"]) == ("pending", False)
    assert response.headers["Content-Type"] == "application/json"
    assert events("call.status") == []


def test_a_wait_ends_with_the_decision_even_while_redis_is_down(web, world, action, redis_server):
    redis_server.stop()

    heard = while_waiting(web.url, world, action, lambda: reject(world, action)).json()

    assert (heard["state"], heard["decision"]["reason"]) == ("rejected", "No photos.")
    assert [event.action_id for event in events("call.status")] == [action.id]


def test_a_wait_ends_when_a_reviewer_asks_something(web, world, action):
    def ask():
        decisions.ask(action.id, by=world.analyst, digest=action.digest, question="Which jars?")

    heard = while_waiting(web.url, world, action, ask).json()

    assert (heard["state"], heard["questions"][0]["question"]) == ("needs_info", "Which jars?")


def test_a_key_revoked_during_a_wait_hears_nothing(web, world, action):
    def revoke_and_reject():
        revoke_key(AgentKey.objects.get().pk, by=None)
        reject(world, action)

    response = while_waiting(web.url, world, action, revoke_and_reject)

    assert (response.status_code, response.json()["status"]) == (401, 401)
    assert response.headers["Content-Type"] == "application/problem+json"


def test_stopping_the_server_answers_those_who_wait(world, action, tmp_path):
    port = ports.reserve()
    with Running("web", "--port", port, env=environment(), log=tmp_path / "web.log") as server:
        server.wait_for("Listening")
        response = while_waiting(
            f"http://127.0.0.1:{port}", world, action, server.process.terminate
        )

    assert (response.status_code, response.json()["state"]) == (200, "pending")


def test_more_waiters_than_threads_or_connections_leave_room_to_stage(web, world, action):
    payment = world.payment(5000, currency="GBP")
    body = {"tool": "refund_payment", "arguments": refund(payment), "case": CASE}
    server = psutil.Process(web.running["web"].process.pid)

    def busy_connections():
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT count(*) FROM pg_stat_activity"
                " WHERE backend_type = 'client backend' AND state <> 'idle'"
            )
            return cursor.fetchone()[0]

    async def scenario():
        async with http_client(web.url, world.key) as http, mcp_client(web, world.key) as mcp:
            waits = [http.get(f"actions/{action.id}?wait=60") for _ in range(150)]
            waits += [called(mcp, "get_action", action_id=action.id, wait=60) for _ in range(10)]
            waiting = asyncio.gather(*waits)
            while len(server.net_connections()) < len(waits):
                await asyncio.sleep(0.1)
            staged = await http.post("actions", json=body, headers={"Idempotency-Key": "k"})
            while await sync(busy_connections) > 2:
                await asyncio.sleep(0.1)
            assert (staged.status_code, waiting.done()) == (201, False)
            await sync(lambda: reject(world, action))
            return await waiting

    heard = run(scenario())

    assert {(r if isinstance(r, dict) else r.json())["state"] for r in heard} == {"rejected"}
