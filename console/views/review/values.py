"""Arguments, facts and results as a person reads them: no JSON, minor units or UTC stamps."""

import re
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from django.utils.html import format_html, format_html_join

from approvals.tools.definition import MoneyFields
from console.templatetags.console import money, when
from console.text import inert, words

MOST_ITEMS = 50
MOST_DEPTH = 8
_AMOUNT = re.compile(r"^amount_|(?:^|_)(?:amount|total|fee|net|refundable|refunded)$")
_CODED = ("reason", "status")


class Reader:
    """Shows values that belong to one action, whose currency is assumed where none is given."""

    def __init__(self, currency: str = "", fields: MoneyFields | None = None) -> None:
        self.currency = currency
        self.fields = fields or MoneyFields()

    def pairs(self, values: Mapping[str, Any], depth: int = 0) -> list[tuple[str, str]]:
        own = values.get(self.fields.currency)
        reader = Reader(own, self.fields) if isinstance(own, str) else self
        said = any(reader.is_money(name, value) for name, value in values.items())
        return [
            (inert(words(name)), reader.show(name, value, depth))
            for name, value in values.items()
            if not (said and name == self.fields.currency and value is own)
        ]

    def is_money(self, name: str, value: Any) -> bool:
        named = name == self.fields.amount or _AMOUNT.search(name)
        return bool(named and self.currency and type(value) is int and abs(value) < 2**53)

    def show(self, name: str, value: Any, depth: int = 0) -> str:
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if value in (None, "", [], {}):
            return _muted("None")
        if isinstance(value, dict | list):
            return self._nested(name, value, depth + 1)
        if self.is_money(name, value):
            return inert(money(value, self.currency))
        if moment := _moment(name, value):
            return when(moment)
        if name in _CODED and re.fullmatch(r"[a-z_]+", str(value)):
            return inert(words(value))
        return format_html('<span class="prose">{}</span>', inert(value))

    def _nested(self, name: str, value: dict[str, Any] | list[Any], depth: int) -> str:
        if depth > MOST_DEPTH:
            return _muted("Nested deeper: see the raw data")
        left_out = len(value) - MOST_ITEMS
        more = _muted(f"and {left_out} more in the raw data") if left_out > 0 else ""
        if isinstance(value, dict):
            pairs = self.pairs(dict(list(value.items())[:MOST_ITEMS]), depth)
            rows = format_html_join("", "<dt>{}</dt><dd>{}</dd>", pairs)
            return format_html('<dl class="facts nested">{}</dl>{}', rows, more)
        shown = ((self.show(name, item, depth),) for item in value[:MOST_ITEMS])
        items = format_html_join("", "<li>{}</li>", shown)
        return format_html('<ul class="values">{}</ul>{}', items, more)


def _muted(text: str) -> str:
    return format_html('<span class="muted">{}</span>', text)


def _moment(name: str, value: Any) -> datetime | None:
    if type(value) is int and name.endswith(("_at", "_by")) and 10**9 < value < 10**10:
        return datetime.fromtimestamp(value, UTC)
    if isinstance(value, str) and re.match(r"[12]\d{3}-\d\d-\d\dT", value):
        with suppress(ValueError):
            moment = datetime.fromisoformat(value)
            return moment if moment.tzinfo else None
    return None
