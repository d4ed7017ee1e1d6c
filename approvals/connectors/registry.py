"""The installed kinds of connector, and one client for each configured provider."""

import os
import threading
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import EntryPoints, entry_points

from approvals.connectors.protocol import Connector, Unavailable
from approvals.connectors.settings import ConnectorSettings

_clients: dict[tuple[str | None, ...], Connector] = {}
_made_at: dict[tuple[str | None, ...], datetime] = {}


class NotInstalled(ConnectorSettings):
    """Stands in a stored configuration for a kind whose package this machine lacks."""

    def connect(self) -> Connector:
        raise Unavailable(f"No package that is installed here has the connector kind {self.kind}.")


@cache
def _installed() -> EntryPoints:
    return entry_points(group="secondkey.connectors")


def kind_names() -> list[str]:
    return sorted(_installed().names)


def settings_model(kind: str) -> type[ConnectorSettings]:
    return _installed()[kind].load() if kind in _installed().names else NotInstalled


def connect(settings: ConnectorSettings) -> Connector:
    key = _key(settings)
    if client := _clients.get(key):
        return client
    _made_at[key] = datetime.now(UTC)
    return _clients.setdefault(key, settings.connect())


def close_if_older(settings: ConnectorSettings, moment: datetime) -> bool:
    """Whether its client was made before then, and so is closed for a new one to take over."""
    key = _key(settings)
    if is_older := _made_at.get(key, moment) < moment:
        _close(key)
    return is_older


def close_all_but(wanted: Iterable[ConnectorSettings]) -> None:
    """A client may keep a program running, which must not outlast its table in the file."""
    if not _clients:
        return
    for key in set(_clients) - set(map(_key, wanted)):
        _close(key)


def _close(key: tuple[str | None, ...]) -> None:
    _made_at.pop(key, None)
    if client := _clients.pop(key, None):
        # It first waits for its calls that are under way.
        threading.Thread(target=client.close, daemon=True).start()


def _key(settings: ConnectorSettings) -> tuple[str | None, ...]:
    return (settings.model_dump_json(), *map(os.environ.get, settings.secret_names))
