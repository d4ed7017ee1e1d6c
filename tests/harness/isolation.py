"""A data folder for each pytest process, so that runs side by side share nothing."""

import os
import shutil
import signal
import tempfile
from contextlib import contextmanager
from pathlib import Path

from console.stack.folder import DataFolder
from console.stack.locks import is_held, locked
from console.stack.servers import Postgres, Redis
from tests.factories import SECRETS

CHECKOUT = Path(__file__).resolve().parents[2]
RUNS = Path(tempfile.gettempdir()).resolve() / f"secondkey-tests-{os.geteuid()}"


@contextmanager
def own_data_folder():
    RUNS.mkdir(mode=0o700, exist_ok=True)
    for claim in RUNS.glob("*/claim"):
        if not is_held(claim):  # its run was killed
            remove(DataFolder(claim.parent))
    folder = DataFolder(Path(tempfile.mkdtemp(dir=RUNS)))
    with locked(folder.path / "claim.new"):
        (folder.path / "claim.new").rename(folder.path / "claim")
        try:
            yield folder
        finally:
            remove(folder)


def remove(folder):
    """Stop a data folder's servers and delete all that belongs to it."""
    try:
        Postgres(folder).stop(signal.SIGQUIT)
        Redis(folder).stop()
    except (FileNotFoundError, NotADirectoryError):
        pass  # never started, or another run is clearing it too
    shutil.rmtree(folder.sockets, ignore_errors=True)
    shutil.rmtree(folder.path, ignore_errors=True)


def point_at(folder, settings="console.site.settings", **environment):
    """From now on this process and its children see that folder, and no other install."""
    for name in os.environ.keys() - without_secondkey(os.environ).keys():
        del os.environ[name]
    os.environ.update(
        SECRETS, DJANGO_SETTINGS_MODULE=settings, SECONDKEY_DATA_DIR=str(folder.path), **environment
    )
    folder.generate_secrets()


def without_secondkey(environment):
    """An environment that points at no install, least of all the developer's own."""
    return {
        name: value
        for name, value in environment.items()
        if name == "SECONDKEY_CACHE_DIR"
        or not name.startswith(("SECONDKEY_", "DATABASE_URL", "REDIS_URL", "DJANGO_", "CELERY_"))
    }
