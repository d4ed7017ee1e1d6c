"""`make faults`, cut down to what CI has time for."""

import re
import shutil
import subprocess
import sys

import pytest

from tests.faults.cluster import ROOT
from tests.faults.plan import FAULTS, PROCESS_FAULTS, PROVIDERS

pytestmark = pytest.mark.timeout(900)


def faults(*arguments):
    """The exit status, the report's figures by name, and the report."""
    command = [sys.executable, "-m", "tests.faults", *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as run:
        try:
            report = run.communicate()[0]
        finally:
            run.terminate()
    print(report)
    rows = re.findall(r"^ +([\d,]+)  (.+)$", report, re.MULTILINE)
    return run.returncode, {name: int(count.replace(",", "")) for count, name in rows}, report


def test_every_promise_holds_under_every_kind_of_fault():
    status, figures, _ = faults("--actions", 120, "--faults", 45)

    assert status == 0
    assert [kind for kind in PROCESS_FAULTS if not figures[kind]] == []
    # A provider's fault needs a call to meet, and a seed cannot promise the last few one.
    assert sum(figures[kind] for kind in FAULTS) >= 40
    assert figures["outcomes learnt by a look-up"] > 0
    assert figures["followers succeeded"] > 0
    assert figures["rows succeeded"] > 0
    assert figures["batches"] >= 2
    assert [name for name in PROVIDERS if not figures.get(f"at {name}")] == []


def test_the_run_fails_when_writes_are_resent_outside_the_window():
    only = ("--only", "answer 500, then pay")
    status, figures, report = faults("--actions", 24, "--faults", 24, *only, "--without", "window")
    shutil.rmtree(re.search(r"Logs are in (.+), and", report)[1])

    assert status == 1
    assert figures["double effects"] > 0
