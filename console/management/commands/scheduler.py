import logging
import signal
import threading

from approvals.tasks import schedule
from console.management.base import CommandWithoutPages

logger = logging.getLogger(__name__)


class Command(CommandWithoutPages):
    help = "Find due work in the database, expire actions and seal the log. Several may run."

    def handle(self) -> None:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            # From a thread: a handler that interrupts `stop.wait` could find its lock taken.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
        logger.info("Scheduling")
        schedule.run(stop)
