"""What is allowed in a configuration but likely to mislead a model or an operator."""

import os
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import combinations

from approvals.config.declared_paths import path_doubts
from approvals.config.resolved import Config
from approvals.config.schema_lint import schema_doubts
from approvals.config.team_lint import team_doubts
from approvals.config.upstream_lint import upstream_doubts
from approvals.tools.catalogue import BUILT_IN


def lint(config: Config) -> list[str]:
    return [
        *upstream_doubts(config),
        *_own_tools(config),
        *path_doubts(config),
        *_ownerless(config),
        *_alike_names(config),
        *_connections(config),
        *team_doubts(config),
    ]


def _own_tools(config: Config) -> Iterator[str]:
    for name, tool in config.tools.items():
        if name in BUILT_IN:
            continue
        if not tool.description:
            yield f"tools.{name}: no description. Say what it does, and when not to use it."
        # Nobody here can mend an upstream's schema, and a large one would bury every other warning.
        if tool.has_upstream_schema:
            continue
        for doubt in schema_doubts(tool):
            yield f"tools.{name}.{doubt}"
        if not tool.is_write and tool.result is None:
            yield f"tools.{name}: no result schema, so agents get every field. Declare result."
        if tool.is_write and tool.result is not None:
            yield f"tools.{name}.result: not enforced for a write, so agents get every field."


def _ownerless(config: Config) -> Iterator[str]:
    """Where no connector says whose a record is, only the tool's `owner` can."""
    for name, tool in config.tools.items():
        if tool.owner or not (tool.operation or config.by_hand.keys() & tool.routes.values()):
            continue
        if tool.customer != "none":
            yield f"tools.{name}: no owner, so nothing keeps a token to its own records. Add one."
        elif tool.facts:
            yield f"tools.{name}: no owner, so erasing a customer cannot find its facts. Add one."


def _alike_names(config: Config) -> Iterator[str]:
    for one, other in combinations(config.tools, 2):
        if one in BUILT_IN and other in BUILT_IN:
            continue
        first, second = config.tools[one], config.tools[other]
        # One upstream chose these names to go together.
        if first.operation and second.operation and first.routes == second.routes:
            continue
        likeness = SequenceMatcher(None, one, other)
        same_words = sorted(one.split("_")) == sorted(other.split("_"))
        opposites = one.removeprefix("un") == other.removeprefix("un")
        if same_words or (not opposites and likeness.quick_ratio() > 0.9 < likeness.ratio()):
            yield f"tools.{one}: nearly the same name as {other}. A model may mix them up."


def _connections(config: Config) -> Iterator[str]:
    used = {name for tool in config.tools.values() for name in tool.routes.values()}
    for name in config.connectors:
        if name not in used:
            yield f"connectors.{name}: no tool uses it."
    for section, tables in (
        ("connectors", config.connectors),
        ("webhooks", config.webhooks),
        ("notifications", config.notifications),
    ):
        for name, table in tables.items():
            for variable in table.secret_names:
                if not os.environ.get(variable):
                    yield f"{section}.{name}: {variable} is not set here. The servers need it."
