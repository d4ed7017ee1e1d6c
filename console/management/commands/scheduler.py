import logging
import signal
import threading

from django_typer.management import TyperCommand

from approvals import schedule

logger = logging.getLogger(__name__)


class Command(TyperCommand):
    help = "Find due work in the database, expire actions and seal the log. Several may run."
    requires_system_checks = []  # they would load every page into memory

    def handle(self) -> None:
        stop = threading.Event()
        for number in (signal.SIGINT, signal.SIGTERM):
            # From a thread: a handler that interrupts `stop.wait` could find its lock taken.
            signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
        logger.info("Scheduling")
        schedule.run(stop)
