from celery import shared_task

from approvals import health
from approvals.lifecycle import execution


@shared_task(name="secondkey.run")
def run(action_id: str, connector: str = "") -> None:
    execution.work(action_id, connector)


@shared_task(name="secondkey.beat")
def beat(queue: str) -> None:
    health.beat(queue)
