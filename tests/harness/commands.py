"""Running `secondkey` as its users do."""

import signal
import subprocess
import time
from pathlib import Path

from console.stack.supervisor import secondkey

PATIENCE = 300


def eventually(condition, timeout=60):
    """The first true result of `condition()`."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Still false after {timeout} s: {condition}"
        time.sleep(0.05)
    return result


def run(*arguments, env, input="", cwd=None):
    return subprocess.run(
        secondkey(*map(str, arguments)),
        env=env,
        input=input,
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )


class Running:
    """A command that runs until it is stopped. Both its streams go to `log`."""

    def __init__(self, *arguments, env, log: Path):
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                secondkey(*map(str, arguments)),
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
            )

    @property
    def output(self):
        return self.log.read_text()

    def wait_for(self, text):
        def said_or_ended():
            return self.process.poll() is not None or text in self.output

        eventually(said_or_ended, PATIENCE)
        assert text in self.output, self.output
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()
