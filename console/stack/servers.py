"""The private PostgreSQL and Redis of a data folder. They listen on Unix sockets only.

Any process may need them: `up`, or a command run while `up` is down. The first to arrive starts
them and the last to leave stops them.
"""

import fcntl
import os
import pwd
import shutil
import signal
import subprocess
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from console.stack.binaries import program
from console.stack.errors import StackError
from console.stack.folder import DataFolder, is_root
from console.stack.locks import is_held, locked

PATIENCE_SECONDS = 300  # recovery after a crash replays the write-ahead log
POLL_SECONDS = 0.02


def server_account() -> tuple[int, int]:
    """PostgreSQL refuses to run as root, so root lends the servers an unprivileged account."""
    if not is_root():
        return os.geteuid(), os.getegid()
    try:
        account = pwd.getpwnam("secondkey")
    except KeyError:
        account = pwd.getpwnam("nobody")
    return account.pw_uid, account.pw_gid


class Server(ABC):
    name: str
    stop_signal: signal.Signals

    def __init__(self, folder: DataFolder) -> None:
        self.folder = folder
        self.log = folder.path / "run" / f"{self.name}.log"
        self._turn = self.log.with_suffix(".lock")  # held to start, stop or ask about the server
        self._users = self.log.with_suffix(".users")  # shared by all who need the server
        self._alive = self.log.with_suffix(".pid")  # held by the server's own processes

    @abstractmethod
    def answers(self) -> bool: ...

    @abstractmethod
    def _prepare(self) -> tuple[list[str], Path]:
        """Get the server's files ready, and return its command line and working folder."""

    @property
    def pid(self) -> int:
        return int(self._alive.read_text())

    @contextmanager
    def in_use(self) -> Iterator[None]:
        self.folder.create()
        with self._as_a_user():
            self.start()
            yield

    @contextmanager
    def taken_over(self) -> Iterator[None]:
        """For a program that has replaced one that used the server, and may have started it."""

        def leave_no_zombie() -> None:
            with suppress(OSError, ValueError):
                os.waitpid(self.pid, 0)

        threading.Thread(target=leave_no_zombie, daemon=True).start()
        with self._as_a_user():
            yield

    @contextmanager
    def _as_a_user(self) -> Iterator[None]:
        try:
            with locked(self._users, fcntl.LOCK_SH):
                yield
        finally:
            with locked(self._turn):
                if not is_held(self._users):
                    self._stop(self.stop_signal)

    def start(self) -> None:
        """Return once the server answers, starting it if it is not running."""
        self.folder.create()
        with locked(self._turn):
            self._create_socket_folder()
            deadline = time.monotonic() + PATIENCE_SECONDS
            launched = False
            while not self.answers():
                if time.monotonic() > deadline:
                    raise self._failure("does not answer")
                if not is_held(self._alive):
                    if launched:
                        raise self._failure("did not start")
                    self._launch()
                    launched = True
                time.sleep(POLL_SECONDS)

    def stop(self, how: signal.Signals | None = None) -> None:
        with locked(self._turn):
            self._stop(how or self.stop_signal)

    def revive(self) -> bool:
        """Start the server again if it has died, and say whether it had."""
        with locked(self._turn):
            if is_held(self._alive):
                return False
        self.start()
        return True

    def _launch(self) -> None:
        command, home = self._prepare()
        with locked(self._alive) as alive, self.log.open("a") as log:
            process = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                pass_fds=[alive.fileno()],
                start_new_session=True,  # Ctrl-C must reach it last, after its clients
                **_unprivileged(home),
            )
            alive.truncate(0)
            alive.write(str(process.pid))
        threading.Thread(target=process.wait, daemon=True).start()  # leave no zombie

    def _stop(self, how: signal.Signals) -> None:
        if is_held(self._alive):
            with suppress(ProcessLookupError):
                os.kill(self.pid, how)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while is_held(self._alive):
            if time.monotonic() > deadline:
                raise self._failure("did not stop")
            time.sleep(POLL_SECONDS)

    def _create_socket_folder(self) -> None:
        # Whoever reaches a socket is trusted, and anyone may create a name in /tmp.
        parent = self.folder.sockets.parent
        parent.mkdir(mode=0o700, exist_ok=True)
        if parent.lstat().st_uid != os.geteuid():
            raise StackError(f"{parent} belongs to another user. Have it removed, then try again.")
        parent.chmod(0o711)
        self.folder.sockets.mkdir(mode=0o700, exist_ok=True)
        os.chown(self.folder.sockets, *server_account())

    def _failure(self, what: str) -> StackError:
        tail = "\n".join(self.log.read_text(errors="replace").splitlines()[-10:])
        return StackError(f"The private {self.name} server {what}. {self.log} ends:\n{tail}")


class Postgres(Server):
    name = "postgres"
    stop_signal = signal.SIGINT  # "fast" shutdown: roll back, checkpoint, exit

    def __init__(self, folder: DataFolder, *, durable: bool = True) -> None:
        super().__init__(folder)
        self.durable = durable

    def answers(self) -> bool:
        import psycopg  # late, since `up`'s supervisor seldom needs it

        try:
            psycopg.connect(self.folder.database_url, port=5432, connect_timeout=5).close()
        except psycopg.OperationalError:
            return False
        return True

    def _prepare(self) -> tuple[list[str], Path]:
        home = self.folder.path / "postgres"
        if not home.exists():
            self._create_cluster(home)
        elif is_root() and home.stat().st_uid != server_account()[0]:
            for path in (home, *home.rglob("*")):  # a copied folder, or a new `secondkey` account
                os.lchown(path, *server_account())
        # No process of the last run is left, but PostgreSQL would take a reused pid for one.
        (home / "postmaster.pid").unlink(missing_ok=True)
        (self.folder.sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
        options = {
            "listen_addresses": "",
            "unix_socket_directories": self.folder.sockets,
            "max_connections": 200,
            "fsync": self.durable,
            "jit": False,  # compiling costs more than any of our queries
            "random_page_cost": 1.1,
            # A failed statement's text and row would put personal data in the log.
            "log_min_error_statement": "panic",
            "log_error_verbosity": "terse",
            "log_checkpoints": False,
        }
        flags = [f"--{name}={value}" for name, value in options.items()]
        return [str(program("postgres")), "-D", _reachable(home), *flags], home

    def _create_cluster(self, home: Path) -> None:
        draft = home.with_suffix(".new")  # an interrupted first run must not look like a database
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        os.chown(draft, *server_account())
        command = [str(program("initdb")), "-D", _reachable(draft), "--username=secondkey"]
        command += ["--auth=trust", "--encoding=UTF8", "--data-checksums", "--locale=C"]
        command += ["--locale-provider=builtin", "--builtin-locale=C.UTF-8", "--set=timezone=UTC"]
        command += [] if self.durable else ["--no-sync"]
        with self.log.open("a") as log:
            result = subprocess.run(command, stdout=log, stderr=log, **_unprivileged(draft))
        if result.returncode:
            raise self._failure("could not be created")
        draft.rename(home)


class Redis(Server):
    name = "redis"
    stop_signal = signal.SIGTERM

    def answers(self) -> bool:
        import redis  # late, since `up`'s supervisor seldom needs it

        try:
            with redis.Redis.from_url(self.folder.redis_url, socket_timeout=5) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

    def _prepare(self) -> tuple[list[str], Path]:
        # Nothing is saved: all state is in PostgreSQL.
        command = [str(program("valkey-server")), "--port", "0", "--save", ""]
        command += ["--unixsocket", str(self.folder.sockets / "redis.sock")]
        return [*command, "--loglevel", "warning"], self.folder.sockets


def private_servers(folder: DataFolder) -> list[Server]:
    """Those that the environment does not replace with the operator's own."""
    servers = {"DATABASE_URL": Postgres(folder), "REDIS_URL": Redis(folder)}
    return [server for variable, server in servers.items() if not os.environ.get(variable)]


def _unprivileged(home: Path) -> dict[str, Any]:
    """Process options for a server, which is given none of our secrets."""
    options = {"cwd": home, "env": {"PATH": os.defpath, "LC_ALL": "C"}, "stdin": subprocess.DEVNULL}
    if not is_root():
        return options
    user, group = server_account()
    return {**options, "user": user, "group": group, "extra_groups": []}


def _reachable(home: Path) -> str:
    # The unprivileged account may not cross root's private folders to get to its own. It is
    # started inside it, and Linux can name that place without the way there.
    return "/proc/self/cwd" if is_root() and sys.platform == "linux" else str(home)
