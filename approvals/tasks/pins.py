from celery import shared_task

from approvals.config.active import active
from approvals.lifecycle import pins
from approvals.runtime.wake import wake


@shared_task(name="secondkey.watch_upstreams")
def watch_upstreams() -> None:
    """A task for each, so that one which hangs does not delay the look at another."""
    for connector in pins.pinned_connectors(active()):
        wake("secondkey.watch_upstream", connector, queue="background")


@shared_task(name="secondkey.watch_upstream")
def watch_upstream(connector: str) -> None:
    pins.watch(connector)
