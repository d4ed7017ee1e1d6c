"""`make bench`: each figure is a ratio against a baseline measured in the same run."""

import argparse
import signal
import tempfile
from importlib import import_module
from pathlib import Path

import django

from console.cli import collect_garbage_less_often
from tests.harness import isolation

BENCHMARKS = (
    "service",
    "in_flight",
    "staging",
    "mcp_read",
    "latency",
    "history",
    "busy",
    "hourly",
    "budget_lock",
    "sealer",
    "waiting",
    "concurrency",
    "memory",
    "batches",
)
ONLY_BY_NAME = ("upgrade",)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    names = f"of {', '.join(BENCHMARKS)}; and only if named, {', '.join(ONLY_BY_NAME)}"
    parser.add_argument("names", nargs="*", metavar="NAME", help=names)
    parser.add_argument("--past", type=int, default=1_000_000, help="actions in the long history")
    parser.add_argument("--recent", type=int, default=100_000, help="actions in the busy month")
    parser.add_argument("--rows", type=int, default=10_000, help="of the larger batch")
    parser.add_argument(
        "--running-limits", action="store_true", help="batches meet a budget and a daily limit"
    )
    options = parser.parse_args()
    if unknown := set(options.names) - {*BENCHMARKS, *ONLY_BY_NAME}:
        parser.error(f"there is no benchmark named {', '.join(unknown)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    with isolation.own_data_folder() as folder, tempfile.TemporaryDirectory() as logs:
        root = str(Path(__file__).resolve().parents[2])
        isolation.point_at(folder, "tests.benchmarks.bare.settings", PYTHONPATH=root)
        collect_garbage_less_often()  # as every Secondkey process does
        django.setup()
        from tests.benchmarks.install import Install  # needs Django

        with Install(folder, Path(logs), options) as install:
            for name in options.names or BENCHMARKS:
                install.reset()
                for figure in import_module(f"tests.benchmarks.{name}").measure(install):
                    print(figure, flush=True)


if __name__ == "__main__":
    main()
