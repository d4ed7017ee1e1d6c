"""A worker that freezes at the worst moments, which the seeded run hits only by chance."""

import signal
import subprocess
from contextlib import contextmanager

import psutil

from approvals.controls import pauses
from approvals.values.actors import SHELL
from tests.faults.cluster import ROOT, command
from tests.harness.commands import PATIENCE, eventually
from tests.harness.processes import environment


@contextmanager
def frozen_with(world, action, trap):
    """A worker that has taken the action and stopped in the trap. Leaving lets it finish."""
    arguments = command(["worker", "--queue", "actions"], trap)
    with subprocess.Popen(arguments, cwd=ROOT, env=environment()) as process:
        try:
            world.approve(action)
            status = psutil.Process(process.pid).status
            eventually(lambda: status() == psutil.STATUS_STOPPED, PATIENCE)
            yield
            process.terminate()  # it finishes the task in hand first
            process.send_signal(signal.SIGCONT)
            process.wait(PATIENCE)
        finally:
            process.kill()


def test_a_worker_that_wakes_after_its_key_is_forgotten_sends_nothing(world, worker):
    world.configure(timeout="2s")
    worker.stop()
    action = world.refund()

    with frozen_with(world, action, "freeze-before-the-call"):
        worker.start()
        eventually(lambda: world.fresh(action).state == "succeeded")
        world.office.forget_keys()

    assert "unknown" in world.story(action)
    assert len(world.office.refunds) == 1


def test_a_worker_that_freezes_holding_locks_stops_neither_a_pause_nor_the_action(world, worker):
    world.configure(timeout="2s")
    worker.stop()
    action = world.refund()

    with frozen_with(world, action, "freeze-holding-locks"):
        worker.start()
        pause = pauses.pause("all", by=SHELL, reason="Checking on a worker.")
        pauses.resume(pause.id, by=SHELL)
        eventually(lambda: world.fresh(action).state == "succeeded")

    assert len(world.office.refunds) == 1
