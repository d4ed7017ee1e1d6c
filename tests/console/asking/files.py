"""Spreadsheets as their programs save them, and the pages that take them."""

import io
from zipfile import ZIP_DEFLATED, ZipFile

import xlsxwriter
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.access import permits
from tests.console.review.reading import signed_in, submit

FORM = "/ask/tools/refund_payment/"
HEADER = "Transaction id,Amount,Currency,Reason"


def workbook(*, hidden_rows=(), formats=None, **sheets):
    """A cell is a value, or a formula with its saved result. `formats` are by column."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True}) as book:
        styles = {n: book.add_format({"num_format": code}) for n, code in (formats or {}).items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                for position, cell in enumerate(row):
                    if isinstance(cell, tuple):
                        sheet.write_formula(number, position, cell[0], None, cell[1])
                    else:
                        sheet.write(number, position, cell, styles.get(position))
            for number in hidden_rows:
                sheet.set_row(number - 1, None, None, {"hidden": True})
    return file.getvalue()


def with_part_changed(data, name, old, new):
    file = io.BytesIO()
    with ZipFile(io.BytesIO(data)) as before, ZipFile(file, "w", ZIP_DEFLATED) as after:
        assert old in before.read(name)
        for part in before.namelist():
            content = before.read(part)
            after.writestr(part, content.replace(old, new, 1) if part == name else content)
    return file.getvalue()


def permitted(person, tool="refund_payment"):
    permits.change_asking(person.username, add=[tool], by=None)
    return signed_in(person, enforce_csrf_checks=True)


def upload(client, content, name="refunds.csv", page=None, **typed):
    """The page that follows."""
    file = SimpleUploadedFile(name, content.encode() if isinstance(content, str) else content)
    typed = {"file": file, "summary": "The outage of 3 March.", **typed}
    return followed(client, submit(client, page or client.get(f"{FORM}upload/"), "upload", **typed))


def followed(client, reply):
    return client.get(reply.url, follow=True) if reply.status_code == 302 else reply
