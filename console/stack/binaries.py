"""PostgreSQL and Valkey from conda-forge, fetched once for all data folders of a machine."""

import asyncio
import os
import shutil
import sys
from pathlib import Path

import platformdirs

from console.stack.errors import StackError
from console.stack.folder import folder_named_by, is_root
from console.stack.locks import locked

POSTGRESQL_MAJOR = 17  # a data folder can only be opened by the major version that made it


def program(name: str, postgresql: int = POSTGRESQL_MAJOR) -> Path:
    """The path of a server or client program, which is downloaded on first use."""
    packages = [f"postgresql {postgresql}.*", "valkey-server >=8,<10"]
    return installed(f"servers-{postgresql}", packages) / "bin" / name


def installed(name: str, packages: list[str]) -> Path:
    # Root's home is closed to the unprivileged account that runs the servers.
    default = "/var/cache/secondkey" if is_root() else platformdirs.user_cache_dir("secondkey")
    prefix = folder_named_by("SECONDKEY_CACHE_DIR", default) / name
    if not (prefix / "complete").exists():
        _install(prefix, packages)
    return prefix


def _install(prefix: Path, packages: list[str]) -> None:
    names = " and ".join(package.split()[0] for package in packages)
    umask = os.umask(0o022)
    try:
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with locked(prefix.parent / "install.lock"):
            if (prefix / "complete").exists():
                return
            print(f"Downloading {names}, once...", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_download(prefix, packages))
            (prefix / "complete").touch()
    except Exception as error:  # py-rattler's errors share no narrower base
        raise StackError(
            f"Could not install {names} from conda-forge into {prefix}: {error}\n"
            "Try again, or set DATABASE_URL and REDIS_URL to servers of your own."
        ) from error
    finally:
        os.umask(umask)


async def _download(prefix: Path, packages: list[str]) -> None:
    import rattler  # large, and needed once in a machine's life

    downloads = prefix.parent / "downloads"
    records = await rattler.solve(
        ["conda-forge"],
        packages,
        gateway=rattler.Gateway(cache_dir=downloads / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty()
    )
    shutil.rmtree(downloads)
