"""A file as people really save it gives what a clean one does, or names the row and the cause."""

import io
import json
from datetime import date
from functools import cache

import openpyxl
import pytest

from approvals.controls.configuration import check
from approvals.values.errors import Invalid
from console.spreadsheets import archives, reading
from console.spreadsheets.columns import Columns
from console.spreadsheets.template import as_csv, as_workbook
from tests.approvals.tools.own import CONNECTOR, table
from tests.console.asking.files import HEADER, with_part_changed, workbook

TEXT = {"type": "string"}
CREDIT = {
    "type": "object",
    "required": ["account_id", "credit"],
    "properties": {
        "account_id": TEXT,
        "credit": {
            "type": "object",
            "required": ["value", "code"],
            "properties": {"value": TEXT, "code": TEXT},
        },
        "due": {"type": "string", "format": "date"},
        "notify": {"type": "boolean"},
        "tags": {"type": "array", "items": TEXT},
    },
}
ITS_MONEY = 'money = { amount = "credit.value", currency = "credit.code", unit = "major" }\n'
WHY = "duplicate"
CLEAN = f"{HEADER}\ntxn_1,1234.50,EUR,{WHY}\ntxn_2,8.00,EUR,{WHY}\n"
CELLS = [HEADER.split(","), ["txn_1", 1234.5, "EUR", WHY], ["txn_2", 8, "EUR", WHY]]
SHEET = "xl/worksheets/sheet1.xml"


@cache
def config():
    refunds = '[tools.refund_payment]\nconnector = "office"\n'
    return check(CONNECTOR + refunds + table(CREDIT, more=f'target = "account_id"\n{ITS_MONEY}'))


def read(content, tool="refund_payment", **options):
    data = content.encode() if isinstance(content, str) else content
    return reading.read(data, config().tools[tool], config(), **options)


def arguments_in(content, tool="refund_payment", **options):
    return [row.arguments for row in read(content, tool, **options).rows]


def complaint(content, tool="refund_payment", **options):
    with pytest.raises(Invalid) as refused:
        read(content, tool, **options)
    rows = [f"Row {number}: {why}" for number, why in refused.value.extra.get("rows", ())]
    return " ".join([refused.value.message, *rows])


SAVED = {
    "clean": CLEAN,
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "semicolons": CLEAN.replace(",", ";").replace("1234.50", "1.234,50").replace("8.00", "8,00"),
    "declared separator": "sep=|\n" + CLEAN.replace(",", "|"),
    "title and empty rows": "Refunds, March\n\n" + CLEAN.replace("\n", "\n,,,\n"),
    "other case": CLEAN.replace(HEADER, "TRANSACTION_ID, amount ,Currency*,REASON")
    .replace("EUR", "eur")
    .replace(WHY, "Duplicate"),
    "signs": f'Reason,Amount,Transaction id\n{WHY},"€1,234.50",txn_1\n{WHY},8 EUR,txn_2',
    "currency in the heading": CLEAN.replace("Amount,Currency", "Amount (EUR)").replace(",EUR", ""),
    "minor units": CLEAN.replace("Amount", "Amount (cents)").replace(".", ""),
    "total row": CLEAN + "Total,1242.50,,\n",
    "workbook": workbook(Notes=[["Call the bank"]], Refunds=[["March"], [], *CELLS]),
    "formula": workbook(Rows=[*CELLS[:2], ["txn_2", ("=4*2", 8), "EUR", WHY]]),
    "float noise": workbook(Rows=[*CELLS[:2], ["txn_2", 8.000000000000002, "EUR", WHY]]),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_means_the_same_however_it_is_saved(way):
    assert arguments_in(SAVED[way]) == [
        {"transaction_id": "txn_1", "amount": 123450, "currency": "EUR", "reason": WHY},
        {"transaction_id": "txn_2", "amount": 800, "currency": "EUR", "reason": WHY},
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (f"txn_3,1.234,EUR,{WHY}", "Amount: “1.234” is ambiguous"),
        (f"1.2E+17,5.00,EUR,{WHY}", "Transaction id: “1.2E+17” was shortened by a spreadsheet"),
        (f"03-Mar,5.00,EUR,{WHY}", "Transaction id: “03-Mar” looks like an id that was turned"),
        (f"txn_3,-5.00,EUR,{WHY}", "Amount: “-5.00” is negative"),
        (f"txn_3,£5.00,EUR,{WHY}", "Amount: “£5.00” is marked £, but the row's currency is EUR"),
        (f"txn_3,5.50,JPY,{WHY}", "Amount: “5.50” has too many decimals"),
        (f"txn_3,5.00,$,{WHY}", "Currency: “$” is not the code of one currency"),
        ("txn_3,5.00,EUR,goodwill", "Reason: “goodwill” is not one of"),
        (f"txn_3,,EUR,{WHY}", "Amount is empty"),
        (f",5.00,EUR,{WHY}", "Transaction id is empty"),
        (f"txn_3,1,234.50,EUR,{WHY}", "Its cells do not line up"),
        ("Total,1300.00,,", "Its total is “1300.00”, but the rows add up to €1,242.50"),
    ],
)
def test_what_is_in_doubt_names_the_row_and_the_cause(row, cause):
    assert f"Row 5: {cause}" in complaint(f"{CLEAN}\n{row}\n")


def test_an_unquoted_decimal_comma_does_not_spill_its_cents_into_the_next_column():
    header = "Transaction id,Currency,Reason,Amount,Key,Summary"
    assert "Row 2: Its cells do not line up" in complaint(
        f"{header}\ntxn_1,EUR,{WHY},25,50,,", unit="major"
    )


def test_whole_amounts_are_not_read_until_someone_says_in_which_unit():
    whole = f"{HEADER}\ntxn_1,2550,EUR,{WHY}"
    assert "Row 2: 2550 could be in major or in minor units" in complaint(whole)
    assert arguments_in(whole, unit="minor")[0]["amount"] == 2550
    assert arguments_in(whole, unit="major")[0]["amount"] == 255000
    assert arguments_in(whole.replace("EUR", "JPY"))[0]["amount"] == 2550
    assert "Row 2: Amount: “1234.50” is not a whole number" in complaint(CLEAN, unit="minor")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (workbook(Rows=CELLS, hidden_rows=[3]), "Row 3: It is hidden"),
        (workbook(Rows=[*CELLS, [123456789012345678, 5, "EUR", WHY]]), "too long for a spread"),
        (workbook(Rows=[*CELLS, ["txn_3", ("=1/0", "#DIV/0!"), "EUR", WHY]]), "formula's error"),
        (workbook(Rows=[*CELLS, ["txn_3", 5.005, "EUR", WHY]]), "nothing is rounded for you"),
        (workbook(Rows=CELLS, formats={1: '"£"0.00'}), "is marked £"),
        (workbook(March=CELLS, April=CELLS), "Several sheets have these columns: “March”, “April”"),
        (CLEAN.replace("Reason", "Why"), "Row 1 is the header, but it has no column for “Reason”"),
        (CLEAN.replace("Reason", "Reason,amount"), "are the same column"),
        (CLEAN.replace("txn_2", '"txn_2'), "Row 3 has a quotation mark that is not closed"),
        (CLEAN.replace("txn_2", "café").encode("cp1252"), "Line 3 is not UTF-8"),
        (HEADER, "There is no row below the header"),
        ("Dear team,\nplease refund these.", "None of the first 50 rows names the columns"),
        (b"\xd0\xcf\x11\xe0 and so on", "old .xls workbook"),
        (workbook(Rows=CELLS)[:-200], "or it is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and "," not in value else "",
)
def test_a_file_that_cannot_be_read_whole_says_why(content, cause):
    assert cause in complaint(content)


def test_the_notes_say_what_was_passed_over():
    rows = [["March"], [*CELLS[0], "Agent"], [*CELLS[1], "Sam"]]
    notes = " ".join(read(workbook(March=rows, April=CELLS), sheet_name="march").notes)
    assert "“March” was read, and no other (April)" in notes
    assert "Row 2 is the header" in notes
    assert "not read: Agent" in notes


def test_nested_arguments_lists_dates_and_flags_have_columns():
    header = ["Account id", "credit.value", "credit.code", "Due", "Notify", "tags.1", "tags.2"]
    content = workbook(
        Rows=[header, [42, 5, "usd", date(2026, 3, 4), "Yes", "late", "vip"]],
        formats={0: "00000", 3: "dd/mm/yyyy"},
    )
    assert arguments_in(content, "own") == [
        {
            "account_id": "00042",
            "credit": {"value": "5.00", "code": "USD"},
            **{"due": "2026-03-04", "notify": True, "tags": ["late", "vip"]},
        }
    ]
    in_doubt = f"{','.join(header)}\na1,5,USD,04/03/2026,,,"
    assert "could be two dates: write 2026-03-04 or 2026-04-03" in complaint(in_doubt, "own")


def test_no_card_number_is_kept_from_a_key_or_a_summary():
    row = f"txn_1,5.00,EUR,{WHY}"
    cards = ("4242424242424242", "4000056655665556")
    rows = read(f"{HEADER},Key,Summary\n" + "".join(f"{row},{n},Card {n}\n" for n in cards)).rows
    assert not any(card in json.dumps(rows) for card in cards)
    assert rows[0].key != rows[1].key


def test_a_template_is_read_once_it_is_filled_in():
    columns, row = Columns(config().tools["refund_payment"], config()), ["txn_1", 25, "EUR", WHY]
    book, saved = openpyxl.load_workbook(io.BytesIO(as_workbook(columns))), io.BytesIO()
    book.active.append(row)
    book.save(saved)
    for filled in (saved.getvalue(), as_csv(columns) + ",".join(map(str, row)).encode()):
        assert [one["amount"] for one in arguments_in(filled)] == [2500]


def test_too_many_rows_are_refused_before_any_is_checked():
    assert "at most 10,000 rows" in complaint(HEADER + "\nnot,a,good,row" * 10_001)


def test_only_the_first_problems_are_looked_for():
    assert complaint(HEADER + f"\ntxn_1,-1.00,EUR,{WHY}" * 900).startswith("At least 200 rows")


ENTITIES = b'<!DOCTYPE x [<!ENTITY a "aaaaaaaaaa"><!ENTITY b "&a;&a;&a;&a;&a;">]>'
ONE_SHEET = b'<sheet name="Rows" sheetId="1" r:id="rId1"/>'


@pytest.mark.parametrize(
    ("part", "old", "new", "times", "cause"),
    [
        (SHEET, b"<sheetData>", b" ", archives.MAX_UNPACKED_BYTES, "unpacks to over 40 MB"),
        (SHEET, b"</sheetData>", b"<row/>", archives.MAX_ELEMENTS, "has too many cells"),
        ("xl/styles.xml", b"</cellXfs>", b"<xf/>", 70_000, "too many styles"),
        (SHEET, b"</sheetData>", b'<row><c r="XFD9"/></row>', 70, "over 1,000,000 cells"),
        ("xl/workbook.xml", b"</sheets>", ONE_SHEET, 50, "damaged"),
        ("xl/sharedStrings.xml", b"duplicate", b"x", 6_000_000, "over 10 MB of text"),
        ("xl/sharedStrings.xml", b"<sst", ENTITIES, 1, "damaged"),
    ],
    ids=["size", "elements", "styles", "far cells", "shared part", "shared text", "entities"],
)
def test_a_small_workbook_that_asks_for_much_work_is_refused(part, old, new, times, cause):
    hostile = with_part_changed(workbook(Rows=CELLS), part, old, new * times + old)
    assert len(hostile) < 100_000
    assert cause in complaint(hostile)
