"""Arguments, facts and results as a person reads them. Only what is declared is reformatted."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Self

from django.utils.html import format_html, format_html_join

from approvals.config.active import parsed
from approvals.models import ConfigVersion, Event
from approvals.tools.definition import Tool
from approvals.tools.formats import Format, Path, by_path, formats_in
from approvals.values.redaction import MAX_EXACT_INTEGER
from console.templatetags.console import money, when
from console.text import inert, words

MAX_SHOWN_ITEMS = 50
MAX_SHOWN_DEPTH = 8

# What Secondkey itself writes into events, and where it puts a tool's values.
_EVENT_FORMATS = by_path(
    {
        **dict.fromkeys(("amount", "new_amount"), "money"),
        **dict.fromkeys(("run_after", "facts_at", "expires_at", "ends_at"), "time"),
        **dict.fromkeys(("minute", "since", "until"), "time"),
        **dict.fromkeys(("reason_code", "status"), "words"),
    }
)
_TOOL_PARTS = [("arguments",), ("pinned",), ("facts",), ("result",), ("case", "claims")]


@dataclass(frozen=True)
class Reader:
    """Shows one tool's values. `currency` is for money that names none of its own."""

    currency: str = ""
    formats: Mapping[Path, Format] = field(default_factory=dict)
    currency_field: str = "currency"
    null: str = "None"

    @classmethod
    def of(cls, tool: Tool | None, currency: str, facts: Mapping[str, Any]) -> Self:
        if tool is None:
            return cls()
        formats = dict(formats_in([tool.arguments, tool.result]))
        if tool.money:
            formats[tool.money.amount,] = "money"
        named = tool.money.currency if tool.money else "currency"
        return cls(currency or str(facts.get(named) or ""), formats | by_path(tool.formats), named)

    @classmethod
    def of_tool_in(cls, event: Event) -> Self:
        """For the arguments, facts or result in an event, as the tool was declared at that time."""
        applied = ConfigVersion.objects.filter(applied_at__lte=event.at).order_by("-number")
        then = applied.values_list("number", "digest").first() if event.tool else None
        tool = parsed(*then).tools.get(event.tool) if then else None
        facts = event.personal_detail.get("facts") or {}
        return cls.of(tool, str(event.detail.get("currency") or ""), facts)

    @classmethod
    def of_event(cls, event: Event) -> Self:
        """For an event's whole `detail` or `personal_detail`."""
        reader = cls.of_tool_in(event)
        inside = {part + path: how for part in _TOOL_PARTS for path, how in reader.formats.items()}
        currency = str(event.detail.get("currency") or reader.currency)
        return replace(reader, currency=currency, formats=_EVENT_FORMATS | inside)

    @property
    def for_arguments(self) -> Self:
        """A write's null is an instruction, where a fact's is only an absence."""
        return replace(self, null="None (clears it)")

    def pairs(self, values: Mapping[str, Any]) -> list[tuple[str, str]]:
        return _labelled(self.by_name(values))

    def by_name(self, values: Mapping[str, Any], path: Path = (), depth: int = 0) -> dict[str, str]:
        """Without the currency, if an amount beside it already shows that."""
        own = values.get(self.currency_field)
        reader = replace(self, currency=own) if own and isinstance(own, str) else self
        said = reader is not self and any(self._is_money((*path, n), v) for n, v in values.items())
        return {
            name: reader._value(value, (*path, name), depth)
            for name, value in values.items()
            if not (said and name == self.currency_field)
        }

    def show(self, name: str, value: Any) -> str:
        """One field, or with no name a whole object."""
        return self._value(value, (name,) if name else (), 0)

    def _is_money(self, path: Path, value: Any) -> bool:
        is_whole = type(value) is int and abs(value) <= MAX_EXACT_INTEGER
        return is_whole and self.formats.get(path) == "money"

    def _value(self, value: Any, path: Path, depth: int) -> str:
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if value is None:
            return _muted(self.null)
        if isinstance(value, dict | list):
            return self._nested(value, path, depth + 1)
        if self._is_money(path, value):
            return inert(money(value, self.currency))
        text, format = str(value), self.formats.get(path)
        if not text.strip(" \t\r\n"):
            return _muted("Only white space" if text else "Empty text")
        if format == "time":
            with suppress(ValueError, OverflowError):
                if (moment := datetime.fromisoformat(text)).tzinfo:
                    return when(moment)
        if format == "words" and re.fullmatch(r"[a-z_]+", text):
            return inert(words(text))
        return format_html('<span class="prose">{}</span>', inert(text))

    def _nested(self, value: dict[str, Any] | list[Any], path: Path, depth: int) -> str:
        if not value:
            return _muted("No fields" if isinstance(value, dict) else "Empty list")
        if depth > MAX_SHOWN_DEPTH:
            return _muted("Nested deeper: see the raw data")
        left_out = len(value) - MAX_SHOWN_ITEMS
        more = _muted(f"and {left_out} more in the raw data") if left_out > 0 else ""
        if isinstance(value, dict):
            fields = self.by_name(dict(list(value.items())[:MAX_SHOWN_ITEMS]), path, depth)
            rows = format_html_join("", "<dt>{}</dt><dd>{}</dd>", _labelled(fields))
            return format_html('<dl class="facts nested">{}</dl>{}', rows, more)
        shown = ((self._value(item, path, depth),) for item in value[:MAX_SHOWN_ITEMS])
        items = format_html_join("", "<li>{}</li>", shown)
        return format_html('<ul class="values">{}</ul>{}', items, more)


def _labelled(shown: Mapping[str, str]) -> list[tuple[str, str]]:
    return [(inert(words(name)), value) for name, value in shown.items()]


def _muted(text: str) -> str:
    return format_html('<span class="muted">{}</span>', text)
