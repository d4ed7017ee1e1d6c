"""Where each id in a write could have come from, the best source first."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any

from django.db.models import Q

from approvals.audit.transcript_versions import Message
from approvals.models import Action, Event
from approvals.tools.definition import Tool
from approvals.tools.facts import known_in
from console.views.review.conversation.mentions import Mention

READ_WITHIN = timedelta(days=1)
MAX_SEARCHED_READS = 100


@dataclass(frozen=True)
class Traced:
    id: str
    # Empty if it was found nowhere.
    source: str


@dataclass
class Sources:
    action: Action
    tool: Tool | None
    messages: Sequence[Message]

    def trace(self, id: Mention) -> Traced:
        pattern, lower = re.compile(id.pattern, re.IGNORECASE), id.text.lower()

        def has(text: str) -> bool:
            return lower in text and pattern.search(text) is not None

        source = next((name for name, text in self._in_order() if has(text)), "")
        return Traced(id.text, source)

    def _in_order(self) -> Iterator[tuple[str, str]]:
        """Lazily, so that the log is asked only about an id that nothing else has."""
        yield "from the user", self._by_role["user"]
        yield "in the facts", self._facts
        yield "in a tool's turn", self._by_role["tool"]
        yield "in a system turn", self._by_role["system"]
        yield "in the agent's reads", self._reads
        # No alarm: it most often comes from a read that did not pass through Secondkey.
        yield "only in the agent's own turns", self._by_role["assistant"]

    @cached_property
    def _by_role(self) -> dict[str, str]:
        return {
            role: _searchable(it["text"] for it in self.messages if it["role"] == role)
            for role in ("user", "assistant", "tool", "system")
        }

    @cached_property
    def _facts(self) -> str:
        """Not those that are worked out, which may only repeat an argument, nor its own effect."""
        action, declared = self.action, self.tool.facts if self.tool else {}
        readings = [action.staged_facts, *([] if action.first_sent_at else [action.facts])]
        return _searchable(
            value
            for facts in readings
            for name, value in known_in(facts).items()
            if name not in declared or declared[name].read
        )

    @cached_property
    def _reads(self) -> str:
        """Only what came back. An id from another customer's record is a mix-up, not a source."""
        action = self.action
        reads = Event.objects.filter(
            type="call.read",
            agent=action.agent_id,
            at__range=(action.created_at - READ_WITHIN, action.created_at),
        )
        whose = [Q(customer=action.customer_id)] if action.customer_id else []
        if not action.scope:
            whose.append(Q(customer="") if action.customer_id else Q())
        latest = reads.select_related("personal").order_by("-at", "-id")
        return _searchable(
            read.personal_detail.get("result")
            for condition in whose
            for read in latest.filter(condition)[:MAX_SEARCHED_READS]
        )


def _searchable(values: Iterable[Any]) -> str:
    return "\n".join(_texts(list(values))).lower()


def _texts(value: Any) -> Iterator[str]:
    """Keys too, since records are often kept by their ids."""
    if isinstance(value, dict):
        yield from value
        yield from _texts(list(value.values()))
    elif isinstance(value, list):
        for item in value:
            yield from _texts(item)
    elif value is not None:
        yield str(value)
