from celery import shared_task

from approvals.outbox import delivery, upkeep


@shared_task(name="secondkey.deliver")
def deliver() -> None:
    delivery.start_turn()


@shared_task(name="secondkey.tidy_outbox")
def tidy_outbox() -> None:
    upkeep.tidy()
