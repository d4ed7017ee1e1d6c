from celery import shared_task

from approvals.reconciliation import runs
from approvals.values.actors import Actor


@shared_task(name="secondkey.reconcile")
def reconcile(person: str = "") -> None:
    if person:
        runs.reconcile(by=Actor("person", person))
    else:
        runs.reconcile_hourly()
