from contextlib import suppress

from celery import shared_task

from approvals import health
from approvals.actors import WORKER
from approvals.errors import Refusal
from approvals.lifecycle import execution, recovery


@shared_task(name="secondkey.run")
def run(action_id: str, connector: str = "") -> None:
    execution.work(action_id, connector)


@shared_task(name="secondkey.look_up")
def look_up(action_id: str) -> None:
    # Polling and reconciliation come back to what this one could not read.
    with suppress(Refusal):
        recovery.look_up(action_id, by=WORKER)


@shared_task(name="secondkey.beat")
def beat(queue: str) -> None:
    health.beat(queue)
