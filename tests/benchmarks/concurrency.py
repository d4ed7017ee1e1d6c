from approvals.controls.pauses import pause, resume
from approvals.values.actors import SHELL
from tests.benchmarks.figures import Ratio

PROVIDER_SECONDS = 0.2
EACH = 50


def measure(install):
    install.provider.get(f"/delay?{PROVIDER_SECONDS}")
    four, one = (_per_second(install, concurrency) for concurrency in (4, 1))
    yield Ratio("Throughput at concurrency 4, against 1", four, one, "a second", at_least=3.2)


def _per_second(install, concurrency):
    backlog = EACH * concurrency
    paused = pause("all", by=SHELL, reason="To build a backlog.")
    for _ in range(backlog):
        install.approve(install.stage())
    with install.worker(concurrency), install.running("scheduler", greeting="Scheduling"):
        resume(paused.pk, by=SHELL)
        arrivals = install.arrivals(backlog)
    # The first of each lane starts the clock.
    return (backlog - concurrency) / (arrivals[-1] - arrivals[concurrency - 1])
