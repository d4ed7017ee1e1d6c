"""An event as the audit pages show it."""

import json
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from approvals.audit.exports.tables import note_of
from approvals.audit.findings import Place
from approvals.audit.wording import describe, money_in
from approvals.models import Event
from approvals.values.money import Money
from approvals.values.paths import joined
from console.views.review.values import Reader

Pairs = list[tuple[str, str]]


@dataclass
class Line:
    event: Event

    @property
    def sentence(self) -> str:
        return describe(self.event)

    @property
    def note(self) -> str:
        return note_of(self.event)

    @property
    def money(self) -> Money | None:
        return money_in(self.event.detail)

    @property
    def place(self) -> Place | None:
        leaf = getattr(self.event, "leaf", None)
        return Place(leaf.log, leaf.index) if leaf else None

    @property
    def is_erased(self) -> bool:
        had_one = json.loads(self.event.canonical)["personal_digest"]
        return bool(had_one) and not self.event.personal_detail

    @cached_property
    def reader(self) -> Reader:
        return Reader.of_tool_in(self.event)

    @property
    def details(self) -> Pairs:
        return Reader.of_event(self.event).pairs(
            {k: v for k, v in self.event.detail.items() if k != "exponent"}
        )

    @property
    def personal_details(self) -> Pairs:
        return Reader.of_event(self.event).pairs(self.event.personal_detail)

    @property
    def arguments(self) -> Pairs:
        parts = (self.event.detail, self.event.personal_detail)
        public, sensitive = (part.get("arguments") or {} for part in parts)
        return self.reader.for_arguments.pairs(joined(public, sensitive))

    @property
    def facts(self) -> Pairs:
        return self.pairs(self.event.personal_detail.get("facts") or {})

    @property
    def checks(self) -> list[dict[str, str]]:
        causes = self.event.personal_detail.get("check_causes", {})
        checks = self.event.detail.get("checks", [])
        return [check | {"cause": causes.get(check["name"], "")} for check in checks]

    @property
    def result(self) -> str:
        result = self.event.personal_detail.get("result")
        return self.reader.show("", result) if result else ""

    def pairs(self, values: dict[str, Any]) -> Pairs:
        return self.reader.pairs(values)
