"""One row of a sheet as the arguments of one write."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from approvals.batches.upload_keys import Row, checked_row_key
from approvals.tools.arguments import normalise, normalise_case
from approvals.tools.definition import Tool
from approvals.tools.money_fields import MoneyFields, Unit
from approvals.values.errors import Invalid
from approvals.values.money import MAX_MINOR_UNITS, Money, exponent_of
from approvals.values.paths import Step
from approvals.values.redaction import excerpt
from console.spreadsheets.amounts import check_sign, currency_named, number_in, signs_in
from console.spreadsheets.cells import value_in
from console.spreadsheets.columns import Column
from console.spreadsheets.headers import Sheet
from console.spreadsheets.tables import Cell, Line

Steps = tuple[Step, ...]


class BadRow(Exception):
    """Its arguments are the sentences that say why."""


@dataclass
class RowReader:
    tool: Tool
    sheet: Sheet
    # How each column of amounts is written, by position.
    units: dict[int, Unit]

    def __post_init__(self) -> None:
        self.columns, money = self.sheet.columns, self.tool.money
        self.amount_steps = tuple(self.tool.steps_to(money.amount)) if money else ()
        takes_currency = money and not money.fixed_currency and self.tool.takes(money.currency)
        self.currency_steps = (
            tuple(self.tool.steps_to(money.currency)) if money and takes_currency else ()
        )

    def read(self, line: Line) -> Row:
        if line.is_hidden:
            raise BadRow("It is hidden, perhaps by a filter. Show it or delete it.")
        beyond = line.cells[len(self.sheet.header.cells) :]
        if not all(cell.is_blank for cell in beyond) or self._has_a_split_amount(line):
            raise BadRow(
                "Its cells do not line up with the header. A value with the separator in it, "
                "such as 1,234.50, needs quotation marks."
            )
        values, problems = self._values(line)
        if problems:
            raise BadRow(*problems)
        ours = {
            column.role: values.pop(column.steps, "")
            for column in self.columns.values()
            if column.role != "argument"
        }
        key, summary = ours.get("key", ""), ours.get("summary", "")
        try:
            case = normalise_case({"summary": summary} if summary else None, required=False)
            arguments = normalise(self.tool, _nested(values))
            return Row(line.number, arguments, checked_row_key(key), case.get("summary", ""))
        except Invalid as error:
            listed = error.extra.get("errors", ())
            raise BadRow(*[*map(self._sentence, listed)] or [error.message]) from None

    def _has_a_split_amount(self, line: Line) -> bool:
        """An unquoted 25,50 would be read as 25, if the column after it takes any text."""
        if self.sheet.name or len(line.cells) == len(self.sheet.header.cells):
            return False
        pairs = (f"{cell_at(line, n).text},{cell_at(line, n + 1).text}" for n in self.units)
        return any(re.fullmatch(r"\D*[\d.]+,\d{1,3}(?:\.\d+)?", pair) for pair in pairs)

    def _values(self, line: Line) -> tuple[dict[Steps, Any], list[str]]:
        values: dict[Steps, Any] = {}
        problems = []
        # Amounts come last, since they need their currency.
        for position in sorted(self.columns, key=lambda position: position in self.units):
            column, cell = self.columns[position], cell_at(line, position)
            try:
                if cell.fault:
                    raise ValueError(cell.fault)
                if cell.is_blank and column.steps == self.amount_steps:
                    problems.append(f"{self.sheet.heading(position)} is empty.")
                elif cell.is_blank:
                    if column.is_required and column.shape.keyword("minLength") == 0:
                        values[column.steps] = ""
                elif position in self.units:
                    values[column.steps] = self._amount(cell, column, self.units[position], values)
                elif column.steps == self.currency_steps and not column.shape.choices:
                    values[column.steps] = self._currency_code(cell, column)
                else:
                    values[column.steps] = value_in(cell, column)
            except ValueError as error:
                shown = f"“{excerpt(cell.text, 60)}”" if cell.text else "The cell"
                problems.append(f"{self.sheet.heading(position)}: {shown} {error}.")
                if column.steps == self.currency_steps:
                    break
        return values, problems

    def _currency_code(self, cell: Cell, column: Column) -> str:
        if not (code := currency_named(cell.text)):
            raise ValueError("is not the code of one currency, such as USD or EUR")
        return self._as_the_tool_writes(code, column.shape.schema)

    def _as_the_tool_writes(self, code: str, schema: Any) -> str:
        return code if self.tool.validator.fits(code, schema) else code.lower()

    def _currency(self, cell: Cell, column: Column, values: dict[Steps, Any]) -> str:
        """Empty if only the provider knows it."""
        assert column.money
        if column.money.fixed_currency:
            return column.money.fixed_currency
        places = [self.currency_steps]
        if column.steps != self.amount_steps:
            name = column.money.currency or "currency"
            places[:0] = [(*column.steps[:n], name) for n in reversed(range(len(column.steps)))]
        fixed: dict[Steps, Any] = {one.steps: one.value for one in self.tool.fixed}
        for given in (values.get(place) or fixed.get(place) for place in places):
            if given and (code := currency_named(str(given))):
                return code
        if not self.currency_steps:
            return (self.tool.money.fixed_currency or "") if self.tool.money else ""
        for code in filter(None, map(currency_named, [*signs_in(cell), column.currency])):
            assert self.tool.money
            schema = {"anyOf": self.tool.schemas_at(self.tool.money.currency) or [True]}
            values[self.currency_steps] = self._as_the_tool_writes(code, schema)
            return code
        raise ValueError("has no currency: give its code, such as USD, in a column “Currency”")

    def _amount(self, cell: Cell, column: Column, unit: Unit, values: dict[Steps, Any]) -> Any:
        """In the tool's own unit and type."""
        assert column.money
        currency = self._currency(cell, column, values)
        if column.currency:
            check_sign(column.currency, currency)
        number = number_in(cell, currency, unit)
        like = 0 if "integer" in column.shape.types else ""
        if not currency:
            return _unconverted(number, unit, column.money.unit, like)
        minor = int(number.scaleb(exponent_of(currency) if unit == "major" else 0))
        if minor > MAX_MINOR_UNITS:
            raise ValueError("is larger than any amount Secondkey handles")
        if not minor and column.shape.keyword("minimum"):
            raise ValueError("is zero: leave the row out")
        return MoneyFields(unit=column.money.unit).write(Money.of(minor, currency), like)

    def _sentence(self, problem: dict[str, str]) -> str:
        path = problem["field"].removeprefix("arguments.")
        position = next((n for n, column in self.columns.items() if column.path == path), None)
        if position is None:
            return f"{path} {problem['message']}."
        is_empty = problem["message"] == "is required"
        return f"{self.sheet.heading(position)} {'is empty' if is_empty else problem['message']}."


def cell_at(line: Line, position: int) -> Cell:
    return line.cells[position] if position < len(line.cells) else Cell()


def _unconverted(number: Decimal, written: Unit, wanted: Unit, like: object) -> Any:
    if written != wanted:
        raise ValueError(
            f"cannot be converted, since only the provider knows its currency: write {wanted} "
            f"units, and end the heading with “({wanted} units)”"
        )
    is_whole = number == int(number)
    if isinstance(like, str):
        return f"{number:.{0 if is_whole else 2}f}"
    return int(number) if is_whole else float(number)


def _nested(values: dict[Steps, Any]) -> Any:
    if () in values:
        return values[()]
    below: dict[Step, dict[Steps, Any]] = {}
    for (first, *rest), value in values.items():
        below.setdefault(first, {})[tuple(rest)] = value
    if below and all(isinstance(step, int) for step in below):
        return [_nested(below[position]) for position in sorted(below)]
    return {name: _nested(inner) for name, inner in below.items()}
