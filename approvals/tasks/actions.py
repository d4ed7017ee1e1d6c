from celery import shared_task

from approvals.lifecycle.sending import execution, followers
from approvals.runtime import health


@shared_task(name="secondkey.run")
def run(action_id: str, connector: str = "") -> None:
    execution.work(action_id, connector)


@shared_task(name="secondkey.move_followers_on")
def move_followers_on(action_id: str) -> None:
    followers.move_followers_on(action_id)


@shared_task(name="secondkey.beat")
def beat(queue: str) -> None:
    health.beat(queue)
