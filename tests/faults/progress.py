"""Says on standard error how far a run has come, also while it stands still."""

import sys
import threading
import time
from contextlib import contextmanager

_EVERY_SECONDS = 30


class Progress:
    def __init__(self, actions, faults, injected):
        self._planned, self._faults, self._injected = actions, faults, injected
        self._started = time.monotonic()
        self.actions = 0
        # What the run is doing, once every case has been worked.
        self.doing = None

    @contextmanager
    def shown(self):
        stop = threading.Event()

        def show():
            while not stop.wait(_EVERY_SECONDS):
                print(self._line(), file=sys.stderr, flush=True)

        threading.Thread(target=show, daemon=True).start()
        try:
            yield self
        finally:
            stop.set()

    def _line(self):
        minutes = (time.monotonic() - self._started) / 60
        line = (
            f"{minutes:5.1f} min: {self.actions:,} of {self._planned:,} actions, "
            f"{len(self._injected):,} of {self._faults:,} faults"
        )
        if self.doing:
            return f"{line}; {self.doing}"
        if not self.actions:
            return line
        return f"{line}; about {minutes * (self._planned / self.actions - 1):.0f} min to go"
