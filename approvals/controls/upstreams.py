"""Work with the upstreams of the configuration in force, with no file and no shell."""

from collections.abc import Mapping
from pathlib import Path

from approvals.config import discovery, loading, offers
from approvals.config.active import active
from approvals.config.definitions import Change, changes_between, fingerprint
from approvals.config.discovery import Proposal
from approvals.config.loading import ConfigError
from approvals.config.resolved import Config
from approvals.controls import configuration
from approvals.models import ConfigVersion
from approvals.values.actors import Actor
from approvals.values.errors import NotFound


def discover(text: str, file_name: str, connector: str) -> list[Proposal]:
    """What a file lacks. Its rules may already name tools that it does not list yet."""
    folder = configuration.folder_of(file_name)
    file = loading.parse(text, file_name, folder)
    if connector not in file.connectors:
        known = ", ".join(file.connectors) or "none"
        fix = f"there is no such table. The connectors are: {known}"
        raise ConfigError(file_name, [(f"connectors.{connector}", fix)])
    settings = file.connectors[connector]
    offered, problems = offers.ask({connector: settings}, folder)
    if connector not in offered:
        fix = (
            f"a connector of kind {settings.kind} describes no operations: write its tools by hand"
        )
        raise ConfigError(file_name, problems or [(f"connectors.{connector}", fix)])
    listed = {
        name: (set(table.connector.values()), table.operation or name)
        for name, table in file.tools.items()
    }
    return discovery.proposals(connector, offered[connector].values(), listed)


def discover_in_force(connector: str) -> list[Proposal]:
    version = _in_force()
    return discover(version.source, path_of(version), connector)


def changes_to_accept() -> list[Change]:
    """Asks every upstream afresh, and reads every specification again."""
    return list(changes_between(active(), _read_again(_in_force())))


def pins_after(changes: list[Change]) -> dict[str, str]:
    """What a form carries from `changes_to_accept` to `accept_changes`."""
    return {change.tool: fingerprint(change.after) for change in changes if change.after}


def accept_changes(seen: Mapping[str, str], *, by: Actor) -> ConfigVersion:
    """Pin the definitions that a person has read, and refuse if there are others by now."""
    version = _in_force()
    return configuration.put_in_force(
        _read_again(version),
        version.source,
        by=by,
        file_name=path_of(version),
        accepts=lambda changes: pins_after(changes) == dict(seen),
        replacing=version.number,
    )


def path_of(version: ConfigVersion) -> str:
    """Where its file was, which is where its relative paths start."""
    return str(Path(version.folder, version.file_name or "configuration"))


def _in_force() -> ConfigVersion:
    version = ConfigVersion.objects.defer("stored").order_by("number").last()
    if version is None:
        raise NotFound("not_found", "No configuration is in force.")
    return version


def _read_again(version: ConfigVersion) -> Config:
    return configuration.check(version.source, path_of(version))
