from celery import shared_task

from approvals.rollups import tallies


@shared_task(name="secondkey.update_tallies")
def update_tallies() -> None:
    tallies.update_tallies()
