"""The facts card: plain facts in a list, and each bulky one in a fold."""

import hashlib
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from approvals.config.active import version
from approvals.models import Action
from approvals.tools.facts import known_in
from approvals.tools.formats import Path
from console.views.review.change import Change
from console.views.review.showing.differences import ABSENT, changed_fields, same
from console.views.review.showing.scalars import muted
from console.views.review.showing.tables import size_of
from console.views.review.values import MAX_SHOWN_ITEMS, Place

# Facts with more values than this are folded, and the first is left open unless it is huge.
MAX_PLAIN_VALUES = 6
MAX_OPEN_VALUES = 80
MAX_CHANGES_TOLD = 10


class Plain(NamedTuple):
    label: str
    value: str
    # What it was at staging, if that differs.
    was: str


class Bulky(NamedTuple):
    label: str
    size: str
    # An object's fields, or else the whole value with no label.
    pairs: list[tuple[str, str]]
    is_open: bool
    # Each field that differs from what it was at staging: the labels down to it, and that value.
    changes: list[tuple[list[str], str]]
    has_more_changes: bool

    @property
    def id(self) -> str:
        """A live update leaves a fold as the person set it, unless what it holds has changed."""
        return "fact-" + hashlib.sha256(repr(self).encode()).hexdigest()[:12]


@dataclass
class ProviderFacts:
    action: Action
    change: Change
    # Names that the page shows in a way of its own.
    apart: Collection[str] = ()

    def _listed(self, facts: dict[str, Any]) -> dict[str, Any]:
        declared = self.change.tool.facts if self.change.tool else {}
        known = known_in(facts)
        names = dict.fromkeys([*declared, *sorted(known)])
        return {name: known[name] for name in names if name in known and name not in self.apart}

    @cached_property
    def _now(self) -> dict[str, Any]:
        return self._listed(self.action.facts)

    @cached_property
    def _then(self) -> dict[str, Any]:
        return self._listed(self.action.staged_facts)

    @cached_property
    def _bulky_names(self) -> list[str]:
        return [name for name, value in self._now.items() if size_of(value) > MAX_PLAIN_VALUES]

    @cached_property
    def _elsewhere(self) -> frozenset[Path]:
        is_current = same(self.change.facts, known_in(self.action.facts))
        return frozenset(self.change.shown_facts if is_current else ())

    @property
    def sources(self) -> list[str]:
        """The connectors that gave them, which need not be the one that the write goes to."""
        config, connector = version(self.action.config_id), self.action.connector
        tool = config.tools[self.action.tool]
        reads = [config.tools[fact.read] for fact in tool.facts.values() if fact.read]
        names = [] if tool.operation or connector in config.by_hand else [connector]
        for read in reads:
            routed = read.connector_for(self.action.target)
            names += [routed] if routed else read.routes.values()
        return list(dict.fromkeys(names))

    @property
    def is_wide(self) -> bool:
        return bool(self._bulky_names)

    @cached_property
    def plain(self) -> list[Plain]:
        reader, bulky = self.change.reader, set(self._bulky_names)
        now, then = (
            reader.by_name({k: v for k, v in facts.items() if k not in bulky})
            for facts in (self._now, self._then)
        )
        once = replace(reader, elsewhere=self._elsewhere)
        shown = once.by_name({k: v for k, v in self._now.items() if k not in bulky})
        return [
            Plain(reader.label((name,)), shown[name], was if was != value else "")
            for name, value in now.items()
            for was in [then.get(name, "")]
        ]

    @cached_property
    def bulky(self) -> list[Bulky]:
        reader = replace(self.change.reader, elsewhere=self._elsewhere)
        found: list[Bulky] = []
        for name in self._bulky_names:
            value, place = self._now[name], Place().inside(self._now, name)
            changes = list(
                islice(
                    changed_fields(self._then.get(name, value), value, (name,)),
                    MAX_CHANGES_TOLD + 1,
                )
            )
            is_first = (
                not found and size_of(value) <= MAX_OPEN_VALUES and (name,) not in self._elsewhere
            )
            is_spread = (
                isinstance(value, dict)
                and len(value) <= MAX_SHOWN_ITEMS
                and (name,) not in self._elsewhere
            )
            noun = "field" if isinstance(value, dict) else "item"
            found.append(
                Bulky(
                    label=reader.label((name,)),
                    size=f"{len(value):,} {noun}{'s' * (len(value) != 1)}",
                    pairs=reader.pairs(value, place)
                    if is_spread
                    else [("", reader.value(value, place))],
                    is_open=is_first or bool(changes),
                    changes=[
                        self._told(path, pair.before) for path, pair in changes[:MAX_CHANGES_TOLD]
                    ],
                    has_more_changes=len(changes) > MAX_CHANGES_TOLD,
                )
            )
        return found

    def _told(self, path: Path, was: Any) -> tuple[list[str], str]:
        reader, place, holder = self.change.reader, Place(), self._then
        for name in path:
            place, holder = place.inside(holder, name), holder.get(name, {})
        labels = [reader.label(path[: depth + 1]) for depth in range(len(path))]
        return labels, muted("Not set") if was is ABSENT else reader.value(was, place)
