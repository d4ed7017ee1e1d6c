"""An empty spreadsheet with a tool's columns."""

import csv
import io

from approvals.batches.receiving import MAX_BATCH_ROWS
from console.spreadsheets.columns import KEY, SUMMARY, Column, Columns

# Beyond this, the optional ones are left for people to add.
MAX_TEMPLATE_COLUMNS = 30
_MAX_CHOICES_LENGTH = 255  # Excel's


def offered(columns: Columns) -> list[tuple[str, Column]]:
    """Each with its heading."""
    leaves = [column for column in columns.all if not column.has_parts]
    if len(leaves) > MAX_TEMPLATE_COLUMNS:
        money = columns.tool.money.paths if columns.tool.money else ()
        paths = (*money, columns.tool.target)
        leaves = [column for column in leaves if column.is_required or column.path in paths]
    return [(_heading(columns, column), column) for column in (*leaves, KEY, SUMMARY)]


def _heading(columns: Columns, column: Column) -> str:
    heading, money = columns.heading_of(column), columns.tool.money
    if not column.money:
        return heading
    is_known = column.money.fixed_currency or (
        money and (money.fixed_currency or columns.tool.takes(money.currency))
    )
    return f"{heading} ({'major' if is_known else column.money.unit} units)"


def as_csv(columns: Columns) -> bytes:
    text = io.StringIO()
    # An upstream names its own arguments, and a spreadsheet would run one that starts with "=".
    csv.writer(text).writerow(
        heading if heading[:1].isalnum() else f"'{heading}" for heading, _ in offered(columns)
    )
    return text.getvalue().encode("utf-8-sig")


def as_workbook(columns: Columns) -> bytes:
    """Its columns are formatted as text, so that no id is turned into a number or a date."""
    import xlsxwriter  # late, since every web process loads this module

    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Rows")
        bold, text = (
            book.add_format({"bold": True, "bottom": 1}),
            book.add_format({"num_format": "@"}),
        )
        sheet.freeze_panes(1, 0)
        for position, (heading, column) in enumerate(offered(columns)):
            is_text = (
                "string" in column.shape.types and not column.money and column.format != "date"
            )
            sheet.set_column(
                position, position, max(24, len(heading) + 2), text if is_text else None
            )
            sheet.write_string(0, position, heading, bold)
            choices = [str(one) for one in column.shape.choices]
            if choices and len(",".join(choices)) <= _MAX_CHOICES_LENGTH:
                rule = {"validate": "list", "source": choices}
                sheet.data_validation(1, position, MAX_BATCH_ROWS, position, rule)
    return file.getvalue()
