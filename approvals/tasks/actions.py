from celery import shared_task

from approvals.lifecycle.sending import execution
from approvals.runtime import health


@shared_task(name="secondkey.run")
def run(action_id: str, connector: str = "") -> None:
    execution.work(action_id, connector)


@shared_task(name="secondkey.beat")
def beat(queue: str) -> None:
    health.beat(queue)
