"""A migrated PostgreSQL cluster, kept from one run to the next.

Creating and migrating one takes about as long as a hundred tests. Copying it takes no time.
"""

import hashlib
import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from tests.harness.isolation import CHECKOUT, RUNS

KEPT_SECONDS = 24 * 60 * 60
# All that decides what a new cluster holds. The lock file stands for the libraries' migrations.
_INPUTS = (
    *("*/migrations/*.py", "uv.lock", "console/site/settings.py", "console/site/signin.py"),
    *("console/stack/binaries.py", "console/stack/servers.py"),
)


def kept_cluster():
    """Where the cluster for this checkout is kept, whether or not there is one yet."""
    digest = hashlib.sha256()
    for path in sorted(path for pattern in _INPUTS for path in CHECKOUT.glob(pattern)):
        digest.update(path.name.encode() + path.read_bytes())
    return RUNS / "clusters" / digest.hexdigest()[:16]


def reuse(folder):
    """Give a new data folder the kept cluster, and say whether there was one."""
    kept = kept_cluster()
    if not kept.exists():
        return False
    kept.touch()
    shutil.copytree(kept, folder.path / "postgres")
    return True


def keep(folder):
    """Call it while the folder's server is stopped."""
    kept = kept_cluster()
    kept.parent.mkdir(exist_ok=True)
    for other in kept.parent.iterdir():
        with suppress(FileNotFoundError):
            if other.stat().st_mtime < time.time() - KEPT_SECONDS:
                shutil.rmtree(other)
    with tempfile.TemporaryDirectory(dir=kept.parent) as drafts:
        draft = shutil.copytree(folder.path / "postgres", Path(drafts) / "postgres")
        with suppress(OSError):  # another run kept its own first
            draft.rename(kept)
