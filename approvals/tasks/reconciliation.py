from celery import shared_task

from approvals.reconciliation import runs
from approvals.values.actors import SCHEDULER, Actor


@shared_task(name="secondkey.reconcile")
def reconcile(person: str = "") -> None:
    runs.reconcile(by=Actor("person", person) if person else SCHEDULER)
