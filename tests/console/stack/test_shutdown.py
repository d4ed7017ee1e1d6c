import subprocess
import sys
import time

import httpx
from django.db import connection

from tests.harness.commands import eventually
from tests.harness.isolation import CHECKOUT


def terminate_during(provider, step, running):
    """Send SIGTERM while the provider is at `step`, which then takes a second more."""

    def terminate():
        running.process.terminate()
        time.sleep(1)

    provider.before(step, terminate)


def test_the_web_server_finishes_a_request_under_way(world, web):
    server = web.running["web"]
    terminate_during(world.office, "check", server)
    reply = httpx.post(
        f"{web.url}/api/v1/actions",
        headers={"Authorization": f"Bearer {world.key}", "Idempotency-Key": "one"},
        json={
            "tool": "tag_transaction",
            "arguments": {"transaction_id": world.payment(), "tag": "checked"},
            "case": {"summary": "Looked at it."},
        },
        timeout=60,
    )
    assert reply.status_code == 201
    assert server.process.wait(60) == 0


def test_a_worker_records_the_answer_to_a_call_under_way(world, worker):
    process = worker.running["actions"]
    terminate_during(world.office, "execute", process)
    action = world.approve(world.refund())
    assert process.process.wait(120) == 0
    assert world.fresh(action).state == "succeeded"
    assert worker.running["scheduler"].stop() == 0


def test_workers_carry_on_after_postgresql_and_redis_restart(
    world, worker, postgres_server, redis_server
):
    first, second = world.refund(), world.refund()
    world.approve(first)
    eventually(lambda: world.fresh(first).done)
    connection.close()
    for server in (postgres_server, redis_server):
        server.stop()
        server.start()
    world.approve(second)
    eventually(lambda: world.fresh(second).done)
    assert len(world.office.refunds) == 2
    assert all(running.process.poll() is None for running in worker.running.values())


def test_the_supervisor_stops_wherever_the_signal_finds_it(new_install):
    program = [sys.executable, "-m", "tests.console.stack.signal_everywhere"]
    result = subprocess.run(program, env=new_install, cwd=CHECKOUT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert int(result.stdout) > 20  # places tried
