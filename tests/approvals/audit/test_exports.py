import csv
import io
import json
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest
import time_machine
from django.db import connection
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from approvals.audit.exports import formats, tables, writing
from approvals.audit.record import record
from approvals.lifecycle.deciding.amending import amend
from approvals.lifecycle.deciding.decisions import stop
from approvals.lifecycle.sending.recovery import settle
from approvals.models import Event
from approvals.values.actors import SHELL, Actor
from approvals.values.errors import Invalid
from tests.approvals.audit.logs import exported, write_events

pytestmark = pytest.mark.django_db

LONG_ID = "123456789012345678"
FORMULAS = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " =1", "\uff1d1+1", "{=1+1}"]


def csv_rows(**options):
    return list(
        csv.DictReader(io.TextIOWrapper(exported("csv", **options), "utf-8-sig", newline=""))
    )


def xlsx_rows(**options):
    names, *rows = load_workbook(exported("xlsx", **options)).active.iter_rows()
    return [{name.value: cell for name, cell in zip(names, row, strict=True)} for row in rows]


def jsonl_rows(**options):
    return [json.loads(line) for line in exported("jsonl", **options).read().decode().splitlines()]


def reason(text, amount=-42, currency="JPY", exponent=0, **labels):
    detail = {"amount": amount, "currency": currency, "exponent": exponent}
    record("test.decided", actor=SHELL, detail=detail, personal={"reason": text}, **labels)


def test_a_csv_has_inert_text_a_number_and_an_intact_id():
    reason("=1+1", target=LONG_ID, customer="007")
    [row] = csv_rows(type="test")
    assert (row["note"], row["amount"]) == ("'=1+1", "-42")
    assert (row["payment"], row["customer"]) == (f"'{LONG_ID}", "'007")
    assert exported("csv").read(3) == b"\xef\xbb\xbf"


def split_at_every_separator(file):
    """As LibreOffice opens a CSV by default: at commas, semicolons and tabs outside quotes."""
    rows = [[]]
    cells = r'(?:"((?:[^"]|"")*)"|([^,;\t\r]*))([,;\t]|\r\n)'
    for quoted, bare, end in re.findall(cells, file.read().decode("utf-8-sig")):
        rows[-1].append(quoted.replace('""', '"') or bare)
        rows += [[]] if end == "\r\n" else []
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:-1]]


def test_semicolons_and_tabs_split_no_cell_of_either_table(world):
    texts = ["Torn box;=2+3;end", "Torn box\t=2+3\tend", "wrote in; wants a refund", 'a";=1;"b']
    for text in texts:
        world.reject(world.refund(summary=text), reason=text)
    register = split_at_every_separator(exported("csv", kind="register"))
    assert [(row["summary"], row["reason"]) for row in register] == [(t, t) for t in texts]
    events = split_at_every_separator(exported("csv"))
    assert [row["note"] for row in events if row["type"] == "action.rejected"] == texts


def test_an_xlsx_has_inert_text_a_number_and_an_intact_id():
    reason("=1+1", target=LONG_ID)
    [row] = xlsx_rows(type="test")
    cells = [(row[name].value, row[name].data_type) for name in ("note", "amount", "payment")]
    assert cells == [("=1+1", "s"), (-42, "n"), (LONG_ID, "s")]


def test_no_text_is_a_formula_a_link_or_markup():
    texts = [*FORMULAS, "https://example.com", "<r></is></c><c><f>1+1</f></c><c><is></r>"]
    for text in texts:
        reason(text)
    cells = [row["note"] for row in xlsx_rows(type="test")]
    assert [(cell.value, cell.data_type, cell.hyperlink) for cell in cells] == [
        (text, "s", None) for text in texts
    ]
    assert [row["note"] for row in csv_rows(type="test")][:7] == [f"'{t}" for t in FORMULAS[:7]]


def test_accents_quotes_and_line_ends_come_back_in_every_format():
    text = 'Zoë said "déjà vu", 日本語 😀;\nsecond\u2028line \x07'
    reason(text)
    assert csv_rows(type="test")[0]["note"] == text
    assert unescape(xlsx_rows(type="test")[0]["note"].value) == text
    assert jsonl_rows(type="test")[0]["personal"] == {"reason": text}


def test_amounts_are_in_major_units_and_add_up():
    for amount in (2550, 1, 99_999_999_999):
        reason("", amount, "USD", 2)
    reason("", 1500, "KWD", 3)
    assert [row["amount"] for row in csv_rows(type="test")] == [
        *("25.50", "0.01", "999999999.99", "1.500")
    ]
    cells = [row["amount"] for row in xlsx_rows(type="test")]
    assert sum(Decimal(str(cell.value)) for cell in cells[:3]) == Decimal("1000000025.50")
    assert [cell.number_format for cell in cells[2:]] == ["#,##0.00", "#,##0.000"]


def test_times_are_in_the_viewers_zone_with_their_offset():
    with time_machine.travel(datetime(2026, 2, 1, 4, 30, tzinfo=UTC), tick=False):
        reason("Late")
    options = {"type": "test", "time_zone": "America/New_York"}
    expected = "2026-01-31T23:30:00.000000-05:00"
    assert csv_rows(**options)[0]["time"] == jsonl_rows(**options)[0]["time"] == expected
    cell = xlsx_rows(**options)[0]["time"]
    assert (cell.is_date, cell.value.isoformat()) == (True, "2026-01-31T23:30:00")
    assert cell.number_format == 'yyyy-mm-dd hh:mm:ss "-05:00"'


def test_text_longer_than_a_cell_goes_on_to_the_right():
    reason("x" * 40_000)
    names, row = load_workbook(exported("xlsx", type="test")).active.iter_rows(values_only=True)
    rest_of_note, rest_of_personal = row[len(tables.EVENT_COLUMNS) :]
    assert row[names.index("note")] + rest_of_note == "x" * 40_000
    assert json.loads(row[names.index("personal")] + rest_of_personal) == {"reason": "x" * 40_000}


def test_rows_beyond_a_sheet_go_on_in_the_next(monkeypatch):
    monkeypatch.setattr(formats, "SHEET_ROWS", 4)
    write_events(7)
    sheets = [list(sheet.values) for sheet in load_workbook(exported("xlsx", type="test"))]
    assert [[row[1] for row in rows] for rows in sheets] == [
        *(["number", 0, 1, 2], ["number", 3, 4, 5], ["number", 6])
    ]


@pytest.mark.parametrize(
    "filters",
    [
        {"actor": " Wanted "},
        {"agent": "Bot"},
        {"tool": "REFUND_PAYMENT"},
        {"type": "other"},
        {"type": "other.thing"},
        {"payment": "ch_1"},
        {"customer": "cus_1"},
        {"since": "2026-01-31T23:30:00-05:00", "before": "2026-02-01T00:00:00-05:00"},
    ],
    ids=str,
)
def test_each_filter_selects_its_events(filters):
    with time_machine.travel(datetime(2026, 2, 1, 5, tzinfo=UTC), tick=False):
        write_events(2, agent="else", tool="else", target="else", customer="else")
    with time_machine.travel(datetime(2026, 2, 1, 4, 30, tzinfo=UTC), tick=False):
        labels = {"agent": "bot", "tool": "refund_payment", "target": "ch_1", "customer": "cus_1"}
        record("other.thing", actor=Actor("person", "wanted"), **labels)
    assert [row["type"] for row in jsonl_rows(**filters)] == ["other.thing"]


def test_an_export_is_itself_an_event():
    exported("csv", kind="register", customer="cus_1")
    detail = {"kind": "register", "format": "csv", "filters": {"customer": "cus_1"}}
    assert Event.objects.get(type="audit.exported").detail == detail
    with pytest.raises(Invalid, match="A bundle holds events"):
        exported("bundle", kind="register")


def test_the_register_says_who_stopped_settled_or_lowered_an_action_and_why(world):
    world.configure(window=None)
    stop(world.approve(world.refund()).id, by=world.senior, reason="Wrong card.")
    world.office.fault("execute", "500")
    settle(world.paid_refund().id, by=world.senior, happened=False, note="Not on the statement.")
    lowered = world.refund()
    amend(lowered.id, by=world.analyst2, digest=lowered.digest, amount=100, reason="One jar.")
    columns = ("decided_by", "cancelled_by", "settled_by", "reason")
    assert [[row[name] for name in columns] for row in csv_rows(kind="register")[:3]] == [
        ["senior", "senior", "", "A person stopped it: Wrong card."],
        ["analyst", "", "senior", "Not on the statement."],
        ["analyst2", "", "", "One jar."],
    ]


def test_the_register_has_one_row_an_action(world):
    world.configure('[[rules]]\nname = "Large"\nover = { USD = "50.00" }\napprovals = 2')
    paid = world.refund(amount=7500)
    world.approve(paid)
    paid = world.run(world.approve(paid, by=world.senior))
    rejected = world.reject(world.refund(amount=500, currency="JPY"), reason="=1+1")
    first, second = csv_rows(kind="register")
    assert first["action_id"] == paid.id
    assert (first["amount"], first["currency"], first["agent"]) == ("75.00", "USD", "support-bot")
    assert (first["approvers"], first["outcome"]) == ("analyst, senior", "succeeded")
    assert first["provider_reference"] == paid.reference != ""
    times = [first[f"{step}_at"] for step in ("staged", "decided", "sent", "finished")]
    assert sorted(map(datetime.fromisoformat, times)) == list(map(datetime.fromisoformat, times))
    assert (second["amount"], second["outcome"], second["reason"]) == ("500", "rejected", "'=1+1")
    assert [row["amount"].value for row in xlsx_rows(kind="register")] == [75, 500]
    cells = xlsx_rows(kind="register")[0]
    assert [cell.is_date for name, cell in cells.items() if name.endswith("_at")] == [True] * 4
    for filters, wanted in [
        ({"actor": "SENIOR"}, paid),
        ({"type": "action.rejected"}, rejected),
        ({"payment": paid.target}, paid),
        ({"customer": rejected.customer_id}, rejected),
        ({"action": paid.id}, paid),
        ({"since": rejected.created_at}, rejected),
    ]:
        assert [row["action_id"] for row in jsonl_rows(kind="register", **filters)] == [wanted.id]


def test_an_export_sees_one_moment_while_refunds_go_on(world, monkeypatch):
    monkeypatch.setattr(tables, "CHUNK", 1)
    monkeypatch.setattr(writing, "CHUNK", 1)
    world.refund()
    later = world.refund()

    def meanwhile(rows):
        assert connection.in_atomic_block
        if rows == 1:
            assert world.in_thread(lambda: world.run(world.approve(later))).state == "succeeded"
            world.in_thread(world.refund)

    file = io.BytesIO()
    writing.write_export(file, writing.ExportRequest(kind="register", format="jsonl"), meanwhile)
    rows = [json.loads(line) for line in file.getvalue().splitlines()]
    assert [(row["outcome"], row["approvers"]) for row in rows] == [("pending", "")] * 2
    assert world.fresh(later).state == "succeeded"
