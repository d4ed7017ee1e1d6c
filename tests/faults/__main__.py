"""Run real processes under injected faults, and judge them by the providers' own ledgers."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import django

from console.cli import collect_garbage_less_often
from tests.faults.judge import judge
from tests.faults.patches import SAFEGUARDS
from tests.faults.plan import FAULTS, plan
from tests.faults.report import report
from tests.harness import isolation


def options():
    parser = argparse.ArgumentParser(
        prog="python -m tests.faults",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
        epilog="\n".join(
            [
                "safeguards:",
                *(f"  {name:17}{patch.__doc__}" for name, patch in SAFEGUARDS.items()),
                "\nkinds of fault:",
                *(f"  {kind}" for kind in FAULTS),
            ]
        ),
    )
    add = parser.add_argument
    add("--seed", type=int, default=1, help="decides the cases and the faults (default 1)")
    add("--actions", type=whole, default=25_000, help="at least this many (default 25000)")
    add("--faults", type=whole, default=2000, help="this many are planned (default 2000)")
    add("--without", choices=SAFEGUARDS, metavar="SAFEGUARD", help="take it out: the run must fail")
    add("--only", choices=FAULTS, metavar="KIND", action="append", help="this fault alone; repeats")
    return parser.parse_args()


def whole(text):
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number")
    return int(text)


def interrupt(*_):
    """Once only, so that nothing cuts the cleaning up short."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def main():
    collect_garbage_less_often()
    asked = options()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)
    steps = plan(asked.seed, asked.actions, asked.faults, tuple(asked.only or FAULTS))
    logs = Path(tempfile.mkdtemp(prefix="secondkey-faults-"))
    without = f", without the safeguard {asked.without}" if asked.without else ""
    print(f"Seed {asked.seed}{without}. Logs are in {logs}, and stay if it fails.\n", flush=True)
    with isolation.own_data_folder() as folder:
        # With the addresses, or a process that starts would revive a server that a fault stopped.
        servers = {"DATABASE_URL": folder.database_url, "REDIS_URL": folder.redis_url}
        isolation.point_at(folder, "tests.harness.settings", **servers)
        django.setup()
        from tests.faults.run import run  # needs Django

        result = run(steps, folder, logs, asked.without)
    breaches = judge(result.evidence)
    print(report(result, breaches))
    if any(breaches.values()):
        sys.exit(1)
    shutil.rmtree(logs)


if __name__ == "__main__":
    try:
        main()
    except (Exception, KeyboardInterrupt):
        traceback.print_exc()
        # Everything is stopped. The clients' threads would go on retrying for minutes.
        os._exit(2)
