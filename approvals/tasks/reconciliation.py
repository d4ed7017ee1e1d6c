from celery import shared_task

from approvals.actors import SCHEDULER, Actor
from approvals.reconciliation import runs


@shared_task(name="secondkey.reconcile")
def reconcile(person: str = "") -> None:
    runs.reconcile(by=Actor("person", person) if person else SCHEDULER)
