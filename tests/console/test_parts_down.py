"""The banner, Health and Deliveries name the part that is down, and no other."""

import pytest
from django.db.models.functions import Now

from approvals.models.outbox import Receiver
from approvals.models.processes import Heartbeat
from approvals.runtime import health
from tests.approvals.outbox.conftest import listener  # noqa: F401
from tests.approvals.outbox.listeners import webhook
from tests.harness.commands import eventually

BANNERS = {
    "actions": "The actions worker is not running",
    "background": "The background worker is not running",
    "scheduler": "The scheduler is not running",
    "redis": "Redis cannot be reached",
    "workers": "No worker is running",
}


def named(client):
    page = client.get("/").text
    return [part for part, words in BANNERS.items() if words in page]


@pytest.mark.parametrize("down", [None, "actions", "background", "scheduler", "redis"])
def test_only_the_part_that_is_down_is_named(world, client, redis_server, listener, down):  # noqa: F811
    world.configure(webhook("ledger", listener))
    Receiver.objects.create(key="webhook:ledger", delivered_at=Now())
    client.force_login(world.admin)
    if down == "redis":
        redis_server.stop()
        health.take_pulse("actions")
        health.take_pulse("background")
        health.beat("scheduler")
    else:
        for kind in {"actions", "background", "scheduler"} - {down}:
            health.beat(kind)

    assert named(client) == ([down] if down else [])
    assert client.get("/manage/health/").text.count(">Down<") == (1 if down else 0)
    assert (">Working<" in client.get("/deliveries/").text) == (down in (None, "actions"))


def test_real_workers_are_heard_from_while_no_scheduler_runs(world, client, worker):
    client.force_login(world.analyst)
    worker.running["scheduler"].stop()
    # The second beat cannot be one that the scheduler asked for before it stopped.
    for _ in range(2):
        Heartbeat.objects.all().delete()
        eventually(lambda: Heartbeat.objects.count() == 2)
    assert named(client) == ["scheduler"]
