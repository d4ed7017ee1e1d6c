"""What a draft or a proposal would put in force. No upstream is asked, and no file is read."""

import json
import re
import tomllib
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from approvals.config import active as versions
from approvals.config import loading
from approvals.config.loading import ConfigError
from approvals.config.resolved import Config
from approvals.config.tables import ConfigFile
from approvals.connectors.protocol import Operation
from approvals.connectors.settings import ConnectorSettings
from approvals.controls import configuration
from approvals.controls.upstreams import path_of
from approvals.models.proposals import ConfigChange
from approvals.values.errors import Forbidden
from approvals.values.visible import visible

# Any section that is not named here, one added later too, changes only from a shell.
CONSOLE_SECTIONS = ("version", "tools", "rules", "queues", "budgets", "approver_limits", "limits")
SHELL_SECTIONS = tuple(name for name in ConfigFile.model_fields if name not in CONSOLE_SECTIONS)

# By connector, and then by the upstream's own name.
Definitions = dict[str, dict[str, Operation]]

_NOT_OFFERED = re.compile(r"(\S+) offers no operation ('.*?'): .*")


class ShellOnly(Forbidden):
    def __init__(self, tables: list[str]) -> None:
        super().__init__(
            "shell_only",
            f"This changes {visible(', '.join(tables))[:300]}, which only a shell on the server "
            "may change. Connectors, webhooks and notifications name programs, hosts, files and "
            "secrets, and retention erases for good.",
        )


def resolved(change: ConfigChange) -> Config:
    """Raises ShellOnly, or a ConfigError whose problems start with their keys."""
    configuration.check_storable(change.text, "")
    if tables := shell_changes(change.base.source, change.text):
        raise ShellOnly(tables)
    base = versions.version(change.base_id)
    file = loading.parse(change.text, "", configuration.folder_of(path_of(change.base)))
    # As they were stored, whatever their relative paths lead to on this machine today.
    file = file.model_copy(update={"connectors": dict(base.connectors)})
    own = definitions_of(change)
    offered = {name: found | own.get(name, {}) for name, found in pinned_in(base).items()}
    try:
        return loading.resolve(file, offered, "", base.number + 1)
    except ConfigError as error:
        fix = r"\2 of \1 is not pinned yet: take this table out, and pick it under Add tools"
        raise ConfigError("", [("", _NOT_OFFERED.sub(fix, it)) for it in error.problems]) from None


def shell_changes(before: str, after: str) -> list[str]:
    """The tables that only a shell may change, and whose values differ, wherever they stand."""
    try:
        old, new = (tomllib.loads(text, parse_float=Decimal) for text in (before, after))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError("", [("", f"not valid TOML: {error}")]) from None
    return [
        table
        for section in SHELL_SECTIONS
        for table in _differing(section, old.get(section, {}), new.get(section, {}))
    ]


def pinned_in(config: Config) -> Definitions:
    """It has every connector that describes operations, so that none gets a tool with no pin."""
    found: Definitions = {
        name: {}
        for name, settings in config.connectors.items()
        if type(settings).operations is not ConnectorSettings.operations
    }
    for tool in config.tools.values():
        for connector in tool.routes.values():
            if tool.operation:
                found.setdefault(connector, {})[tool.operation.name] = tool.operation
            else:
                found.pop(connector, None)
    return found


def definitions_of(change: ConfigChange) -> Definitions:
    return {
        connector: {name: Operation(**fields) for name, fields in found.items()}
        for connector, found in json.loads(change.definitions).items()
    }


def beyond(definitions: Definitions, base: Config) -> str:
    """As a change stores them: only those that its base does not pin already."""
    pinned = pinned_in(base)
    new = {
        connector: {n: vars(one) for n, one in found.items() if one != pinned[connector].get(n)}
        for connector, found in definitions.items()
        if connector in pinned
    }
    return json.dumps({connector: found for connector, found in new.items() if found})


def _differing(section: str, before: Any, after: Any) -> Iterator[str]:
    """As plain values: not even a validator gets to see a host or a path that a draft names."""
    if isinstance(before, dict) and isinstance(after, dict):
        names = before | after
        yield from (f"{section}.{name}" for name in names if before.get(name) != after.get(name))
    elif before != after:
        yield section
