"""The only steps of a draft that ask an upstream: adding its operations, and taking new pins."""

from collections.abc import Collection

from approvals.config import active as versions
from approvals.config import discovery, editing, offers
from approvals.config.definitions import Change, fingerprint, is_same
from approvals.config.discovery import Proposal
from approvals.config.loading import ConfigError
from approvals.controls import configuration, upstreams
from approvals.drafting import checking, drafts
from approvals.drafting.checking import Definitions
from approvals.models.proposals import ConfigDraft
from approvals.values.errors import Conflict, Invalid

_NOT_AS_SHOWN = "The upstream has changed since this was shown. Nothing was taken. Read it again."


def lacking(draft: ConfigDraft, connector: str) -> list[Proposal]:
    """It reads the connector from the draft, which can only have it as a shell wrote it."""
    _refuse_if_replaced(draft)
    if tables := checking.shell_changes(draft.base.source, draft.text):
        raise checking.ShellOnly(tables)
    return upstreams.discover(draft.text, upstreams.path_of(draft.base), connector)


def pick(draft: ConfigDraft, connector: str, seen: Collection[str]) -> list[Proposal]:
    """Add the operations that have these fingerprints."""
    if not seen:
        raise Invalid("none_picked", "Tick at least one operation.")
    usable = (one for one in lacking(draft, connector) if not one.problem)
    picked = [one for one in usable if fingerprint(one.operation) in seen]
    if len(picked) != len(set(seen)):
        raise Conflict("tool_changed", _NOT_AS_SHOWN)
    text = editing.add_tables(draft.text, "tools", discovery.as_toml(picked))
    definitions = {connector: {one.operation.name: one.operation for one in picked}}
    drafts.save(drafts.edited(draft, text, definitions))
    return picked


def changed(draft: ConfigDraft, connector: str) -> list[Change]:
    """How that one upstream differs now from what the draft would pin."""
    _refuse_if_replaced(draft)
    settings = versions.version(draft.base_id).connectors[connector]
    folder = configuration.folder_of(upstreams.path_of(draft.base))
    offered, problems = offers.ask({connector: settings}, folder)
    if problems:
        raise ConfigError("", problems)
    live = offered.get(connector, {})
    return [
        Change(name, connector, tool.operation, live.get(tool.operation.name))
        for name, tool in checking.resolved(draft).tools.items()
        if tool.operation
        and connector in tool.routes.values()
        and not is_same(tool.operation, live.get(tool.operation.name))
    ]


def accept(draft: ConfigDraft, connector: str, seen: Collection[str]) -> None:
    """Take the new definitions that have these fingerprints, and leave any other as it is."""
    if not seen:
        raise Invalid("none_picked", "Tick at least one definition.")
    tools, found = checking.resolved(draft).tools, set()
    definitions: Definitions = {}
    for change in changed(draft, connector):
        if change.after and (pin := fingerprint(change.after)) in seen:
            found.add(pin)
            for route in tools[change.tool].routes.values():
                definitions.setdefault(route, {})[change.after.name] = change.after
    if found != set(seen):
        raise Conflict("tool_changed", _NOT_AS_SHOWN)
    drafts.save(drafts.edited(draft, draft.text, definitions))


def _refuse_if_replaced(draft: ConfigDraft) -> None:
    """An earlier version may name a program or a host that a shell has since taken away."""
    if draft.base_id != (number := versions.active().number):
        raise Conflict(
            "configuration_changed",
            f"Version {number} came into force after you began. Bring your draft up to date first.",
        )
