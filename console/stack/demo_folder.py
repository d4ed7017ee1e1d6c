"""The demo's data folder, apart from any real install."""

import os
from contextlib import suppress

from console.demo.layout import Demo
from console.stack import ports
from console.stack.errors import StackError
from console.stack.folder import DataFolder

PORT_FILES = ("office-port", "mail-port", "warehouse-port")
OF_A_REAL_INSTALL = ("DATABASE_URL", "REDIS_URL", "SECONDKEY_")
HARMLESS = ("SECONDKEY_CACHE_DIR", "SECONDKEY_LOG_", "SECONDKEY_METRICS_", "SECONDKEY_WORKER_")


def enter() -> None:
    """Sample accounts must never land in a real install, whatever the environment points at."""
    folder = DataFolder.from_environment()
    for variable in list(os.environ):
        if variable.startswith(OF_A_REAL_INSTALL) and not variable.startswith(HARMLESS):
            del os.environ[variable]
    os.environ["SECONDKEY_DATA_DIR"] = str(
        folder.path if _demo_in(folder) else folder.path / "demo"
    )
    os.environ.setdefault("SECONDKEY_LOG_LEVEL", "warning")  # keep the sign-ins on the screen


def load_secrets(folder: DataFolder) -> None:
    """Let a command that is pointed at the demo reach its back office."""
    if (demo := _demo_in(folder)) and demo.config_file.exists():
        os.environ.update(demo.environment)


def choose_ports(*, web_port: int) -> list[int]:
    """Those of the last run if they are free, because new ones change the configuration."""
    folder = DataFolder.from_environment()
    taken = [web_port]
    for name in PORT_FILES:
        port = web_port
        with suppress(StackError):
            port = ports.reserve(port=int(folder.read(name) or 0))
        while port in taken:
            port = ports.reserve()
        folder.write(name, str(port))
        taken.append(port)
    return taken[1:]


def _demo_in(folder: DataFolder) -> Demo | None:
    # The first release's demo had no warehouse.
    office, mail, warehouse = (int(folder.read(name) or 0) for name in PORT_FILES)
    return Demo(folder.path, office, mail, warehouse) if office and mail else None
