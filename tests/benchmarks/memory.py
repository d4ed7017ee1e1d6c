import psutil

from approvals.lifecycle.deciding import approving
from approvals.models import Action
from console.stack import ports
from tests.benchmarks.figures import Ratio
from tests.benchmarks.load import posts_per_second

_MEGABYTE = 2**20
_APPROVED = 200


def measure(install):
    """Proportional set size after some work, which counts shared pages once."""
    port = ports.reserve()
    with install.running("up", "--port", port, "--web-processes", 1, greeting="running at") as up:
        posts_per_second(install, port, seconds=5)
        actions = list(Action.objects.all()[:_APPROVED])  # a slow machine stages fewer
        for action in actions:
            approving.approve(action.id, by=install.person, digest=action.digest)
        install.arrivals(len(actions))
        parent = psutil.Process(up.process.pid)
        sizes = {_name(each): _size(each) for each in [parent, *parent.children()] if _name(each)}
        for name, server in (("PostgreSQL", install.postgres), ("Redis", install.redis)):
            first = psutil.Process(server.pid)
            sizes[name] = sum(_size(process) for process in [first, *first.children()])
    yield "Memory in MB: " + ", ".join(f"{name} {size:.0f}" for name, size in sizes.items())
    yield Ratio("All of `up` with one web process", sum(sizes.values()), 800, "MB", at_most=1)


def _name(process):
    words = process.cmdline()
    return " ".join(w for w in words if w in ("up", "web", "actions", "background", "scheduler"))


def _size(process):
    return process.memory_full_info().pss / _MEGABYTE
