import threading

from celery import shared_task

from approvals.audit import copies, hourly, live
from approvals.audit.exports import stored
from approvals.compliance import erasure, retention
from approvals.config.active import active
from approvals.values.actors import SCHEDULER, Actor

# By whether a person asked, so that an hourly check never stands in for their full one.
_verifying = {True: threading.Lock(), False: threading.Lock()}


@shared_task(name="secondkey.verify_log")
def verify_log(person: str = "") -> None:
    # However often people ask, their checks take one of this worker's threads.
    turn = _verifying[bool(person)]
    if turn.acquire(blocking=False):
        try:
            if person:
                live.check_log(by=Actor("person", person))
            else:
                hourly.check_hourly()
        finally:
            turn.release()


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
