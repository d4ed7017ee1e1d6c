"""Run a server's program so that it, and all that it starts, ends when Secondkey does."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

GRACE_SECONDS = 2

# A killed process cleans nothing up, but its pipes do close. This shell leads the server's
# process group, waits for its own pipe to close, and then ends the group.
_KEEPER = f"""
trap '' TERM HUP INT
read -r _
sleep {GRACE_SECONDS}; kill -s TERM 0
sleep {GRACE_SECONDS}; kill -s KILL 0
"""


class CannotStart(Exception):
    pass


def environment(names: Sequence[str]) -> dict[str, str]:
    always = ("PATH", "HOME", "LANG", "LANGUAGE")
    return {
        name: value
        for name, value in os.environ.items()
        if name in names or name in always or name.startswith("LC_")
    }


class Program:
    def __init__(self, command: Sequence[str], folder: str, variables: Mapping[str, str]) -> None:
        if not Path(folder).is_dir():
            raise CannotStart(f"the folder that it runs in, {folder}, is not on this machine")
        self._keeper = subprocess.Popen(
            ["/bin/sh", "-c", _KEEPER],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={"PATH": os.defpath},
            process_group=0,
        )
        try:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                cwd=folder,
                env=variables,
                process_group=self._keeper.pid,
            )
        except OSError as error:
            self._keeper.kill()
            self._keeper.communicate()
            where = f"in {folder}" if "/" in command[0] else "on PATH"
            why = f"it is not {where}" if isinstance(error, FileNotFoundError) else error.strerror
            raise CannotStart(f"the program {command[0]} could not be started: {why}") from None

    async def exit_status(self, seconds: float) -> int | None:
        """None if it is still running after that long."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.process.poll() is None:
                    await asyncio.sleep(0.01)
        return self.process.poll()

    async def stop(self) -> None:
        """Once its input is closed: a moment to finish, then SIGTERM, then SIGKILL."""
        for ending in (signal.SIGTERM, signal.SIGKILL):
            await self.exit_status(GRACE_SECONDS)
            # The keeper has not been waited for, so its number cannot be another group's yet.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._keeper.pid, ending)
        await self.exit_status(GRACE_SECONDS)
        self._keeper.communicate()
