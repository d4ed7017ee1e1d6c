import threading

from celery import shared_task

from approvals.audit import copies, live
from approvals.audit.exports import stored
from approvals.compliance import erasure, retention
from approvals.config.active import active
from approvals.values.actors import SCHEDULER, Actor

_verifying = threading.Lock()


@shared_task(name="secondkey.verify_log")
def verify_log(person: str = "") -> None:
    # However often people ask, the checks take one of this worker's threads.
    if _verifying.acquire(blocking=False):
        try:
            live.check_log(by=Actor("person", person) if person else SCHEDULER)
        finally:
            _verifying.release()


@shared_task(name="secondkey.copy_checkpoint")
def copy_checkpoint() -> None:
    copies.copy_checkpoint()


@shared_task(name="secondkey.run_export")
def run_export() -> None:
    stored.run_next_export()


@shared_task(name="secondkey.tend_exports")
def tend_exports() -> None:
    stored.tend_exports()


@shared_task(name="secondkey.finish_erasures")
def finish_erasures() -> None:
    erasure.finish_erasures()


@shared_task(name="secondkey.erase_due")
def erase_due() -> None:
    if active().retention.personal:
        retention.erase_due(by=SCHEDULER)
