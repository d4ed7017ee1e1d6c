"""The Celery app. A message is only a nudge: the scheduler sends again whatever is still due."""

from typing import Any

from celery import Celery, signals
from django.conf import settings
from django.db import connections

from console.site.redis_address import broker_options, broker_url

# Celery's Django fixup would put the working folder first on the import path.
app = Celery("secondkey", fixups=[])
app.conf.update(
    broker_url=broker_url(settings.REDIS_URL),
    imports=["approvals.tasks"],
    task_default_queue="background",
    task_ignore_result=True,
    # Staging and deciding go on while Redis is down, so publishing must give up at once.
    task_publish_retry=False,
    broker_connection_timeout=1,
    broker_transport_options={
        "socket_connect_timeout": 1,
        "socket_timeout": 1,
        "max_retries": 0,
        **broker_options(settings.REDIS_URL),
    },
    broker_pool_limit=64,
    # A worker, though, waits for Redis as long as it takes.
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
    broker_channel_error_retry=True,
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)
app.set_default()


@signals.task_postrun.connect
def _return_connection(task: Any, **_: Any) -> None:
    if not task.request.is_eager:
        connections.close_all()


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Celery sets up logging of its own unless this signal has a receiver."""
