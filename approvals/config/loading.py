"""Read a configuration, or say which key is wrong and how to mend it."""

import tomllib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from approvals.config import offers, tables
from approvals.config.fact_problems import fact_problems
from approvals.config.hand_problems import hand_problems
from approvals.config.keys import keys_beside
from approvals.config.lint import lint
from approvals.config.resolved import Config
from approvals.config.team_tables import queue_key, queue_problems
from approvals.config.tool_tables import Problem, build_tool, tool_problems
from approvals.config.upstream_tools import Completion, Offered, completion
from approvals.connectors.registry import kind_names
from approvals.values.errors import BadKey, Invalid
from approvals.values.redaction import mask
from approvals.values.visible import visible

__all__ = ["ConfigError", "lint", "load"]

MAX_FILE_BYTES = 2 * 1024 * 1024


class ConfigError(Invalid):
    def __init__(self, file_name: str, problems: Iterable[Problem]) -> None:
        self.problems = [
            mask(visible(": ".join(filter(None, [file_name, key, " ".join(fix.splitlines())]))))
            for key, fix in problems
        ]
        super().__init__("invalid_configuration", "\n".join(self.problems))


def load(
    text: str, file_name: str = "configuration", number: int = 0, *, folder: Path = Path()
) -> Config:
    """Paths in the text are relative to `folder`. Each upstream is asked what it offers."""
    file = parse(text, file_name, folder)
    offered, problems = offers.ask(file.connectors, folder)
    if problems:
        raise ConfigError(file_name, problems)
    return resolve(file, offered, file_name, number)


def parse(text: str, file_name: str, folder: Path) -> tables.ConfigFile:
    try:
        written = tomllib.loads(text, parse_float=Decimal)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise ConfigError(file_name, [("", f"not valid TOML: {error}")]) from None
    try:
        file = tables.ConfigFile.model_validate(written)
    except ValidationError as error:
        raise ConfigError(file_name, (_explain(e, written) for e in error.errors())) from None
    located = {name: settings.located(folder) for name, settings in file.connectors.items()}
    return file.model_copy(update={"connectors": located})


def resolve(file: tables.ConfigFile, offered: Offered, file_name: str, number: int = 0) -> Config:
    file, sources = _completed(file, offered, file_name)
    if problems := list(_cross_problems(file)):
        raise ConfigError(file_name, problems)
    tools = {name: build_tool(name, table) for name, table in file.tools.items()}
    tools |= {name: source.bind(tools[name]) for name, source in sources.items()}
    config = Config(
        number=number,
        connectors=file.connectors,
        tools=tools,
        rules=file.rules,
        confined={queue_key(name): table.teams for name, table in file.queues.items()},
        budgets=file.budgets,
        approver_limits=file.approver_limits,
        limits=file.limits,
        retention=file.retention,
        webhooks=file.webhooks,
        notifications=file.notifications,
    )
    checks = (_dead_limits, _dead_filters, fact_problems, hand_problems)
    if problems := [problem for check in checks for problem in check(config)]:
        raise ConfigError(file_name, problems)
    return config


def _completed(
    file: tables.ConfigFile, offered: Offered, file_name: str
) -> tuple[tables.ConfigFile, dict[str, Completion]]:
    sources, problems = {}, []
    for name, table in file.tools.items():
        try:
            if source := completion(name, table, offered):
                sources[name] = source
        except BadKey as error:
            key, fix = error.args
            problems.append((f"tools.{name}.{key}".rstrip("."), fix))
    if problems:
        raise ConfigError(file_name, problems)
    completed = {name: source.table for name, source in sources.items()}
    return file.model_copy(update={"tools": file.tools | completed}), sources


def _explain(error: ErrorDetails, written: dict[str, Any]) -> Problem:
    steps = [step for step in error["loc"] if step != "[key]"]
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in steps)[1:]
    match error["type"]:
        case "extra_forbidden":
            return key, f"unknown key: {_instead(str(steps[-1]), keys_beside(steps, written))}"
        case "missing":
            return key, "this key is required: add it"
        case "unknown_kind":
            return f"{key}.kind", f"must be one of {', '.join(kind_names())}"
        case "string_type" if steps[-1] == "deny":
            return key, 'give the reason that the agent is told, like deny = "Ask the risk team."'
    message = error["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    return key, message


def _instead(wrong: str, known: list[str]) -> str:
    if alike := get_close_matches(wrong.lower(), known, n=1):
        return f"did you mean {alike[0]}?"
    return f"use one of {', '.join(known)}" if known else "remove it"


def _limits(
    file: tables.ConfigFile | Config,
) -> list[tuple[str, Sequence[tables.Rule | tables.Budget]]]:
    return [("rules", file.rules), ("budgets", file.budgets)]


def _cross_problems(file: tables.ConfigFile) -> Iterator[Problem]:
    for name, table in file.tools.items():
        for key, fix in tool_problems(name, table, file.connectors):
            yield f"tools.{name}.{key}".rstrip("."), fix
    yield from queue_problems(file.queues, [rule.queue for rule in file.rules if rule.queue])
    for section, entries in _limits(file):
        for name, count in Counter(entry.name for entry in entries).items():
            if count > 1:
                yield section, f"{count} are named {name!r}: give each its own name"
        for position, entry in enumerate(entries, 1):
            for tool in set(entry.tools or ()) - set(file.tools):
                fix = _instead(tool, list(file.tools))
                yield f"{section}[{position}].tools", f"{tool} is not listed under [tools]: {fix}"


def _dead_filters(config: Config) -> Iterator[Problem]:
    for section, named in (("webhooks", config.webhooks), ("notifications", config.notifications)):
        for name, table in named.items():
            for tool in set(table.tools or ()) - set(config.tools):
                fix = _instead(tool, list(config.tools))
                yield f"{section}.{name}.tools", f"{tool} is not listed under [tools]: {fix}"
    for name, notification in config.notifications.items():
        for queue in set(notification.queues or ()) - set(config.queues):
            fix = _instead(queue, config.queues)
            yield f"notifications.{name}.queues", f"no rule names the queue {queue}: {fix}"


def _dead_limits(config: Config) -> Iterator[Problem]:
    """A limit that could never apply looks like protection and gives none."""
    for section, entries in _limits(config):
        for position, entry in enumerate(entries, 1):
            if isinstance(entry, tables.Rule):
                needs_money = entry.over is not None
            else:
                needs_money = entry.max_count is None
            for tool in (config.tools[name] for name in entry.tools or ()):
                key = f"{section}[{position}].tools"
                if not tool.is_write:
                    yield key, f"{tool.name} is a read, and {section} apply to writes: remove it"
                elif needs_money and not tool.money:
                    yield key, f"{tool.name} has no amount: declare its money fields or remove it"
