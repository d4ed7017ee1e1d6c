"""Propose a `[tools.NAME]` table for each operation of an upstream that a file lacks."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from textwrap import shorten

import tomlkit

from approvals.config.upstream_tools import description_of
from approvals.connectors.protocol import Operation
from approvals.tools.catalogue import BUILT_IN, RESERVED_TOOLS
from approvals.tools.json_schema.flattening import flattened
from approvals.tools.json_schema.references import Unusable
from approvals.values.redaction import mask
from approvals.values.states import Effect
from approvals.values.visible import visible

MAX_NAME_CHARACTERS = 48
MAX_COMMENT_CHARACTERS = 300

# Between `get` and `HTTP`, and between `HTTP` and `Status`, but not inside `IDs`.
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])(?![A-Z]s(?![a-z]))")


@dataclass(frozen=True)
class Proposal:
    name: str
    connector: str
    operation: Operation
    # Why it cannot be a tool as it stands, if so.
    problem: str

    @property
    def effect(self) -> Effect:
        return Effect.READ if self.operation.read_only else Effect.IRREVERSIBLE


def proposals(
    connector: str, operations: Iterable[Operation], listed: Mapping[str, tuple[set[str], str]]
) -> list[Proposal]:
    """`listed` has each configured tool's connectors and the name of its operation."""
    gated = {operation for connectors, operation in listed.values() if connector in connectors}
    lacking = [one for one in operations if one.name not in gated]
    taken = {*listed, *BUILT_IN, *RESERVED_TOOLS}
    names = {}
    # A name that needs no respelling keeps it, wherever the upstream lists it.
    for one in sorted(lacking, key=lambda one: (_spelled(one.name) != one.name, one.name)):
        names[one.name] = next(n for n in _candidates(one.name, connector) if n not in taken)
        taken.add(names[one.name])
    return [Proposal(names[one.name], connector, one, _problem(one)) for one in lacking]


def as_toml(proposed: Iterable[Proposal]) -> str:
    """Starts with an empty line, so that it can follow a file that has no last line end."""
    return "".join(f"\n{_left_out(one) if one.problem else _table(one)}" for one in proposed)


def _candidates(upstream_name: str, connector: str) -> Iterator[str]:
    name = _spelled(upstream_name)
    prefixed = f"{_spelled(connector)}_{name}".rstrip("_")
    usual = [name, prefixed] if name[:1].isalpha() else [prefixed] if name else []
    yield from (one for one in usual if len(one) <= MAX_NAME_CHARACTERS)
    stem, digest = (usual or [prefixed])[0], upstream_name.encode(errors="replace")
    while digest := hashlib.sha256(digest).digest():
        yield f"{stem[: MAX_NAME_CHARACTERS - 7].rstrip('_')}_{digest.hex()[:6]}"


def _spelled(name: str) -> str:
    letters = (c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    return "_".join(re.findall(r"[a-z0-9]+", _WORD_BREAK.sub("_", "".join(letters)).lower()))


def _problem(operation: Operation) -> str:
    name = operation.name
    if not name or name.encode(errors="replace").decode() != name or mask(name) != name:
        return "its name cannot stand in a configuration"
    if operation.unusable:
        return operation.unusable
    try:
        flattened(operation.arguments)
    except Unusable as error:
        return f"its schema cannot be used ({error}). A table with its own arguments can gate it"
    return ""


def _table(proposal: Proposal) -> str:
    operation = proposal.operation
    keys = {"connector": proposal.connector}
    if operation.name != proposal.name:
        keys["operation"] = operation.name
    table = tomlkit.dumps({"tools": {proposal.name: keys | {"effect": proposal.effect.value}}})
    summary = shorten(description_of(operation), 98, placeholder="…")
    return (_comment(summary) if summary else "") + table


def _left_out(proposal: Proposal) -> str:
    return _comment(f"Left out: {proposal.operation.name}: {proposal.problem}")


def _comment(text: str) -> str:
    """One line whatever the upstream wrote, and with nothing that `config apply` would refuse."""
    line = mask(visible(" ".join(text.split())))[:MAX_COMMENT_CHARACTERS]
    return tomlkit.comment(mask(line)).as_string()
