"""Fixtures for the product's own processes, on this run's database and Redis.

They take seconds to start, so they stay up from one test to the next. Workers act unasked, so the
tests that want them run together, and any other test stops them.
"""

import os
import signal
from urllib.request import urlopen

import pytest

from console.stack import ports
from console.stack.folder import DataFolder
from tests.factories import SECRETS
from tests.harness import commands, isolation, wheel
from tests.harness.commands import Running


def environment(**extra):
    return {**os.environ, **SECRETS, **extra}


class Group:
    """Processes that start and stop together."""

    def __init__(self, logs, commands):
        self.logs, self.commands = logs, commands
        self.running = {}
        self.extra = {}

    def start(self, **extra):
        """Start them if need be. Other environment variables than last time mean a restart."""
        if extra != self.extra or any(r.process.poll() is not None for r in self.running.values()):
            self.stop()
        self.extra = extra
        if not self.running:
            for name, (arguments, _) in self.commands.items():
                log = self.logs / f"{name}.log"
                self.running[name] = Running(*arguments, env=environment(**extra), log=log)
            for name, (_, greeting) in self.commands.items():
                self.running[name].wait_for(greeting)

    def stop(self):
        while self.running:
            self.running.popitem()[1].stop(signal.SIGKILL)

    @property
    def output(self):
        return "".join(running.output for running in self.running.values())


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "worker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("worker"))
    yield
    # Long tests go first, so that no core is left idle at the end.
    items.sort(key=lambda item: ("worker" not in item.fixturenames, not _is_long(item)))


def _is_long(item):
    starts_processes = {"web", "secondkey", "new_install"} & {*item.fixturenames}
    return starts_processes or item.get_closest_marker("timeout")


@pytest.fixture(scope="session")
def _workers(tmp_path_factory):
    return Group(
        tmp_path_factory.mktemp("workers"),
        {
            "actions": (["worker", "--queue", "actions"], "Serving"),
            "background": (["worker", "--queue", "background"], "Serving"),
            "scheduler": (["scheduler"], "Scheduling"),
        },
    )


@pytest.fixture(autouse=True)
def _no_worker_unasked(request, _workers):
    if "worker" not in request.fixturenames:
        _workers.stop()


@pytest.fixture(scope="session")
def _stopped_before_the_servers(django_db_setup, redis_server):
    groups = set()
    yield groups.add
    for group in groups:
        group.stop()


def _use(group):
    group.start()
    seen = {name: len(running.output) for name, running in group.running.items()}
    yield
    for name, running in group.running.items():  # pytest shows this if the test failed
        print(running.output[seen.get(name, 0) :], end="")


@pytest.fixture
def worker(transactional_db, _workers, _stopped_before_the_servers):
    """A worker for each queue, and the scheduler."""
    _stopped_before_the_servers(_workers)
    for _ in _use(_workers):
        yield _workers


@pytest.fixture(scope="session")
def _web_server(tmp_path_factory):
    port = ports.reserve()
    group = Group(tmp_path_factory.mktemp("web"), {"web": (["web", "--port", port], "Listening")})
    group.url = f"http://127.0.0.1:{port}"
    return group


@pytest.fixture
def web(transactional_db, _web_server, _stopped_before_the_servers):
    """The real web server, at `web.url`."""
    _stopped_before_the_servers(_web_server)
    for _ in _use(_web_server):
        urlopen(f"{_web_server.url}/readyz", timeout=commands.PATIENCE).close()
        yield _web_server


@pytest.fixture
def secondkey(transactional_db):
    """Runs a command to its end on the test database, and returns the completed process."""

    def run(*arguments, env=None, **options):
        return commands.run(*arguments, env=environment(**env or {}), **options)

    return run


@pytest.fixture
def new_folder(tmp_path):
    """A data folder that does not exist yet, for an install apart from the test database."""
    folder = DataFolder(tmp_path.resolve() / "data")
    yield folder
    isolation.remove(folder)


@pytest.fixture
def new_install(new_folder):
    """The environment of someone who runs Secondkey there, with the product's own settings."""
    return {
        **isolation.without_secondkey(environment()),
        "SECONDKEY_DATA_DIR": str(new_folder.path),
        "SECONDKEY_WEB_PROCESSES": "1",  # the same on every machine, and cheaper
    }


@pytest.fixture
def from_the_wheel(tmp_path_factory, monkeypatch):
    """Commands run from a freshly built and installed wheel, in an empty folder."""
    program = wheel.install(tmp_path_factory.mktemp("wheel"))
    monkeypatch.setattr(commands, "secondkey", lambda *arguments: [program, *arguments])
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    return program
