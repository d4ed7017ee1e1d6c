"""List what the upstream of a configuration's connector offers."""

from pathlib import Path

from approvals.config import discovery, loading, offers
from approvals.config.discovery import Proposal
from approvals.config.loading import ConfigError
from approvals.controls import configuration
from approvals.models import ConfigVersion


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


def path_of(version: ConfigVersion) -> str:
    """Where its file was, which is where its relative paths start."""
    return str(Path(version.folder, version.file_name or "configuration"))
