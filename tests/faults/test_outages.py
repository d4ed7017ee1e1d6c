"""One outage at a time, against the real web server, workers and scheduler."""

import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis
from django.db import connection

from approvals.models import Action
from approvals.providers.calling import MAX_CALLS_IN_FLIGHT
from approvals.runtime.clock import database_now
from tests.faults.clients import form_with
from tests.harness.commands import eventually


def stage(desk, payment):
    reply = desk.agent.refund(f"refund {payment}", payment, 2550)
    assert reply.status == 201, reply.text
    return reply.json()["id"]


def decide(desk, action_id, decision):
    analyst = desk.reviewers["analyst"]
    form = form_with('name="decision"', analyst.open(f"/actions/{action_id}/").text)
    assert analyst.submit(form, decision=decision, reason="Checked.").status == 302
    return action_id


def state(desk, action_id):
    return desk.agent.status(action_id).json()["state"]


def paid(provider):
    return sorted(refund["action_id"] for refund in provider.refunds)


def test_with_redis_down_staging_and_deciding_go_on_and_it_runs_when_redis_returns(
    world, desk, worker, redis_server
):
    processes = [running.process for running in worker.running.values()]
    redis_server.stop(signal.SIGKILL)

    approved = decide(desk, stage(desk, world.payment()), "approve")
    rejected = decide(desk, stage(desk, world.payment()), "reject")

    assert desk.reviewers["analyst"].open("/").status == 200
    assert (state(desk, approved), state(desk, rejected)) == ("approved", "rejected")
    assert not desk.agent.balancer.troubles, "no request needed a second try"

    redis_server.start()

    eventually(lambda: state(desk, approved) == "succeeded")
    assert paid(world.office) == [approved]
    assert [process.poll() for process in processes] == [None] * len(processes)


def test_emptying_redis_after_an_approval_loses_nothing(world, desk, worker, data_folder):
    worker.stop()
    with redis.Redis.from_url(data_folder.redis_url) as client:
        # After an outage, the web server leaves Redis alone for a few seconds.
        approved = []
        while not client.llen("actions") or not approved:
            client.flushall()
            approved.append(decide(desk, stage(desk, world.payment()), "approve"))
        client.flushall()

    worker.start()

    eventually(lambda: all(state(desk, id) == "succeeded" for id in approved))
    assert paid(world.office) == sorted(approved)


def test_what_runs_out_while_everything_is_down_expires_and_is_never_paid(
    world, desk, web, worker, postgres_server, redis_server
):
    world.configure('[[rules]]\nname = "Brief"\nover = { USD = "30.00" }\nexpires_after = "1h"')
    worker.stop()
    waiting, approved = world.refund(amount=5000), world.approve(world.refund(amount=5000))
    patient = world.approve(world.refund(amount=1000))
    page = desk.reviewers["analyst"].open(f"/actions/{waiting.id}/").text
    web.stop()
    # Nothing is running, so nothing can act between the deadline being set and its passing.
    world.pass_time(minutes=59, seconds=58)
    connection.close()
    postgres_server.stop(signal.SIGQUIT)
    redis_server.stop(signal.SIGKILL)
    time.sleep(2)

    postgres_server.start()
    redis_server.start()
    assert Action.objects.filter(expires_at__lt=database_now(), finished_at=None).count() == 2
    web.start()
    form = form_with('name="decision"', page)
    too_late = desk.reviewers["analyst"].submit(form, decision="approve")
    worker.start()

    assert too_late.status == 409
    eventually(lambda: world.fresh(approved).done and world.fresh(patient).done)
    states = [state(desk, action.id) for action in (waiting, approved, patient)]
    assert states == ["expired", "expired", "succeeded"]
    assert paid(world.office) == [patient.id]


class Gate:
    """Holds every request to a provider until it is opened."""

    def __init__(self, provider):
        self.held, self._open = [], threading.Event()
        self._arrive, provider.arrive = provider.arrive, self._hold

    def open(self):
        self._open.set()

    def _hold(self, step):
        self.held.append(step)
        self._open.wait()
        return self._arrive(step)


@pytest.mark.usefixtures("worker")
def test_a_provider_that_never_answers_holds_up_neither_the_console_nor_other_connectors(
    world, desk
):
    # No timeout comes to the rescue: whatever waits behind the office waits until the gate opens.
    world.configure(timeout="1h")
    # More than a worker has threads, and more than the API has.
    stuck = [world.refund() for _ in range(24)]
    payments = [world.payment() for _ in range(70)]
    gate = Gate(world.office)

    def ask(payment):
        return desk.agent.refund(payment, payment, 2550, retry=False)

    with ThreadPoolExecutor(len(payments)) as agents:
        try:
            for action in stuck:
                world.approve(action)
            calls = [agents.submit(ask, payment) for payment in payments]
            eventually(lambda: gate.held.count("check") == MAX_CALLS_IN_FLIGHT)
            eventually(lambda: "lookup" in gate.held)

            other = decide(desk, stage(desk, world.payment(at=world.stripe)), "approve")
            eventually(lambda: state(desk, other) == "succeeded")
            for path in ("/", f"/actions/{stuck[0].id}/", "/readyz"):
                assert desk.reviewers["analyst"].open(path).status == 200

            # The agents beyond the cap were told to come back, and the rest are still held.
            eventually(lambda: sum(not call.done() for call in calls) == MAX_CALLS_IN_FLIGHT)
            assert desk.agent.balancer.troubles == {"HTTP 503": 70 - MAX_CALLS_IN_FLIGHT}
            assert paid(world.office) == []
        finally:
            gate.open()

    eventually(lambda: all(world.fresh(action).done for action in stuck))
    assert paid(world.office) == sorted(action.id for action in stuck)
