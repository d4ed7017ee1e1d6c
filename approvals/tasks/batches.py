from celery import shared_task

from approvals.batches import sending, tending


@shared_task(name="secondkey.tend_batch")
def tend_batch(batch_id: str) -> None:
    tending.tend(batch_id)


@shared_task(name="secondkey.send_batch")
def send_batch(batch_id: str) -> None:
    sending.send(batch_id)
