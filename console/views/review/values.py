"""Arguments, facts and results as a person reads them. Only what is declared is reformatted."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from django.utils.html import format_html, format_html_join

from approvals.config.active import parsed
from approvals.config.resolved import Config
from approvals.models import ConfigVersion, Event
from approvals.tools.formats import Format, MoneyFormat, Path, by_path
from approvals.tools.money_fields import MoneyFields, Unit
from approvals.values.money import Money
from console.text import inert, words
from console.views.review.showing.declarations import ByPath, Declarations, path_of
from console.views.review.showing.scalars import amount, fold, muted, text_as
from console.views.review.showing.tables import Row, fits_a_table, table

MAX_SHOWN_ITEMS = 50
MAX_SHOWN_DEPTH = 8

# What Secondkey itself writes into events, and where it puts a tool's values.
_EVENT_FORMATS: dict[Path, Format] = by_path(
    {
        **dict.fromkeys(("amount", "new_amount"), "money"),
        **dict.fromkeys(("run_after", "facts_at", "expires_at", "ends_at"), "time"),
        **dict.fromkeys(("minute", "since", "until"), "time"),
        **dict.fromkeys(("reason_code", "status", "checks.result"), "words"),
    }
)
_TOOL_PARTS = [("arguments",), ("pinned",), ("facts",), ("result",), ("case", "claims")]
_MINOR_UNITS = MoneyFormat()


class Place(NamedTuple):
    """Where a value stands."""

    path: Path = ()
    # The objects that hold it, the nearest first.
    around: tuple[Mapping[str, Any], ...] = ()
    depth: int = 0

    def inside(self, holder: Mapping[str, Any], name: str) -> "Place":
        return Place((*self.path, name), (holder, *self.around), self.depth)


TOP = Place()


@dataclass(frozen=True)
class Reader:
    """Shows one tool's values. `currency` is for money that names none of its own."""

    currency: str = ""
    declared: Declarations = field(default_factory=Declarations)
    currency_field: str = "currency"
    # The tool's own amount, if it has one amount and so surely is in `currency`.
    amount_path: Path | None = None
    # They are what runs, so none is left out, and a null is an instruction rather than an absence.
    reads_arguments: bool = False
    # What the page already shows in full.
    elsewhere: frozenset[Path] = frozenset()

    @classmethod
    def of(cls, config: Config, name: str, currency: str, facts: Mapping[str, Any]) -> Self:
        if (tool := config.tools.get(name)) is None:
            return cls()
        money = tool.money
        named = money.currency.rpartition(".")[2] if money else "currency"
        is_known = currency and money and int not in map(type, tool.steps_to(money.amount))
        return cls(
            currency=currency or str(facts.get(named) or ""),
            declared=Declarations.of(tool, config.tools),
            currency_field=named,
            amount_path=path_of(tool, money.amount) if money and is_known else None,
        )

    @classmethod
    def of_tool_in(cls, event: Event) -> Self:
        """For the arguments, facts or result in an event, as the tool was declared at that time."""
        applied = ConfigVersion.objects.filter(applied_at__lte=event.at).order_by("-number")
        then = applied.values_list("number", "digest").first() if event.tool else None
        facts = event.personal_detail.get("facts") or {}
        currency = str(event.detail.get("currency") or "")
        return cls.of(parsed(*then), event.tool, currency, facts) if then else cls()

    @classmethod
    def of_event(cls, event: Event) -> Self:
        """For an event's whole `detail` or `personal_detail`."""
        reader, declared = cls.of_tool_in(event), Declarations(ByPath(_EVENT_FORMATS))
        for part in _TOOL_PARTS:
            declared = declared.borrowing(reader.declared, (), part)
        currency = str(event.detail.get("currency") or reader.currency)
        return replace(reader, currency=currency, declared=declared)

    @property
    def for_arguments(self) -> Self:
        return replace(self, reads_arguments=True)

    def label(self, path: Path) -> str:
        label = self.declared.labels.get(path) or words(path[-1])
        return inert(label) if label else muted("No name")

    def pairs(self, values: Mapping[str, Any], place: Place = TOP) -> list[tuple[str, str]]:
        shown = self.by_name(values, place)
        names = self.declared.in_order(shown, place.path)
        return [(self.label((*place.path, name)), shown[name]) for name in names]

    def by_name(
        self, values: Mapping[str, Any], place: Place = TOP, *, with_currency: bool = False
    ) -> dict[str, str]:
        """Without a currency that an amount beside it already shows, unless it is asked for."""
        shown, said = {}, set()
        for name, value in values.items():
            inner = place.inside(values, name)
            shown[name], named, currency = self._money(value, inner)
            if shown[name] and not with_currency and values.get(named) == currency:
                said.add(named)
            shown[name] = shown[name] or self.value(value, inner)
        return {name: html for name, html in shown.items() if name not in said}

    def show(self, name: str, value: Any) -> str:
        """One field, or with no name a whole object."""
        return self.value(value, Place((name,) if name else ()))

    def value(self, value: Any, place: Place) -> str:
        if place.path in self.elsewhere:
            return muted("Shown with the change")
        if isinstance(value, bool):
            return "Yes" if value else "No"
        if value is None:
            return muted("None (clears it)" if self.reads_arguments else "None")
        if isinstance(value, dict | list):
            return self._nested(value, place._replace(depth=place.depth + 1))
        format = str(self.declared.formats.get(place.path))
        return self._money(value, place)[0] or text_as(str(value), format)

    def money_at(self, value: Any, place: Place) -> Money | None:
        """None unless it is declared as money, and is an exact amount."""
        unit, _, currency = self._declared_money(place)
        with suppress(ValueError):
            return MoneyFields(unit=unit).read(value, currency.upper()) if unit else None
        return None

    def _money(self, value: Any, place: Place) -> tuple[str, str, str]:
        """As money, or empty if it is none. Then the name of its currency's field, and that."""
        unit, named, currency = self._declared_money(place)
        return (unit and amount(value, unit, currency)) or "", named, currency

    def _declared_money(self, place: Place) -> tuple[Unit | None, str, str]:
        declared = self.declared.formats.get(place.path)
        format = _MINOR_UNITS if declared == "money" else declared
        if not isinstance(format, MoneyFormat):
            return None, "", ""
        named = format.currency or self.currency_field
        nearby = (holder.get(named) for holder in place.around)
        currency = next((code for code in nearby if code and isinstance(code, str)), self.currency)
        # An agent could put another currency nearer to the amount than the one that counts.
        if self.reads_arguments and place.path == self.amount_path:
            currency = self.currency
        return format.unit, named, format.fixed_currency or currency

    def _nested(self, value: dict[str, Any] | list[Any], place: Place) -> str:
        if not value:
            return muted("No fields" if isinstance(value, dict) else "Empty list")
        if place.depth > MAX_SHOWN_DEPTH:
            return fold("Nested deeper", text_as(json.dumps(value, ensure_ascii=False), "code"))
        items = list(value.items()) if isinstance(value, dict) else value
        first, rest = items[:MAX_SHOWN_ITEMS], items[MAX_SHOWN_ITEMS:]
        show = self._object if isinstance(value, dict) else self._list
        if not rest:
            return show(first, place)
        if self.reads_arguments:
            more = fold(f"{len(rest):,} more", show(rest, place))
        else:
            more = muted(f"and {len(rest)} more in the raw data")
        return format_html("{}{}", show(first, place), more)

    def _object(self, items: list[Any], place: Place) -> str:
        values, records = dict(items), [record for _, record in items]
        # Records by their ids, such as a customer's cards.
        is_table = place.path and len(records) > 1 and fits_a_table(records)
        if is_table and set.intersection(*map(set, records)):
            return self._table([(it, place.inside(values, name), name) for name, it in items])
        rows = format_html_join("", "<dt>{}</dt><dd>{}</dd>", self.pairs(values, place))
        return format_html('<dl class="facts nested">{}</dl>', rows)

    def _list(self, items: list[Any], place: Place) -> str:
        if fits_a_table(items):
            return self._table([(record, place, "") for record in items])
        shown = format_html_join("", "<li>{}</li>", ((self.value(it, place),) for it in items))
        return format_html('<ul class="values">{}</ul>', shown)

    def _table(self, records: list[tuple[dict[str, Any], Place, str]]) -> str:
        rows = [Row(self.by_name(it, place), name=inert(name)) for it, place, name in records]
        path, names = records[0][1].path, dict.fromkeys(name for row in rows for name in row.cells)
        in_order = self.declared.in_order(names, path)
        return table({name: self.label((*path, name)) for name in in_order}, rows)
