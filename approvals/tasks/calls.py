from celery import shared_task

from approvals.agents.calls import record_refused_counts


@shared_task(name="secondkey.count_refused_calls")
def count_refused_calls() -> None:
    record_refused_counts()
