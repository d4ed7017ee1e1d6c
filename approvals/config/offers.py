"""Ask a file's upstreams what they offer."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from approvals.config.definitions import by_name
from approvals.config.tool_tables import Problem
from approvals.config.upstream_tools import Offered
from approvals.connectors.protocol import ConnectorError
from approvals.connectors.settings import ConnectorSettings
from approvals.values.redaction import excerpt

MAX_ASKED_AT_ONCE = 8


def ask(connectors: Mapping[str, ConnectorSettings], folder: Path) -> tuple[Offered, list[Problem]]:
    """All at once, so that several slow upstreams cost the time of one."""
    with ThreadPoolExecutor(MAX_ASKED_AT_ONCE) as pool:
        answers = {name: pool.submit(one.operations, folder) for name, one in connectors.items()}
    offered, problems = {}, []
    for name, answer in answers.items():
        try:
            if (operations := answer.result()) is not None:
                offered[name] = by_name(operations)
        except ConnectorError as error:
            cause = excerpt(str(error), 1000)
            problems.append((f"connectors.{name}", f"its operations cannot be listed: {cause}"))
    return offered, problems
