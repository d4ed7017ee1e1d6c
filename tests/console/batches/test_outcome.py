import csv
import io

from openpyxl import load_workbook

from approvals.models import Event
from tests.approvals.batches.sending import (
    actions_of,
    approved,
    checked,
    mixed,
    paid_out,
    refund_item,
)

FORMULA = "=HYPERLINK(1)"


def download(client, batch, format):
    reply = client.get(f"/batches/{batch.id}/outcome/", {"format": format})
    return io.BytesIO(b"".join(reply.streaming_content))


def lines_of(client, batch):
    return list(csv.DictReader(io.TextIOWrapper(download(client, batch, "csv"), "utf-8-sig")))


def test_the_outcome_has_every_row_and_its_download_is_recorded(world, analyst):
    batch = paid_out(approved(mixed(world), world.analyst))
    lines = lines_of(analyst, batch)
    assert [(line["outcome"], line["code"], line["amount"]) for line in lines] == [
        ("succeeded", "", "25.50"),
        ("pending", "possible_duplicate", "25.50"),
        ("succeeded", "", "25.50"),
        ("succeeded", "", "10.00"),
        ("refused", "unknown_payment", "25.50"),
        ("refused", "invalid_arguments", ""),
    ]
    assert lines[0]["approvers"] == "analyst"
    assert lines[0]["provider_reference"] == actions_of(batch)[0].reference != ""
    assert Event.objects.get(type="batch.downloaded").actor == "analyst"
    assert analyst.get(f"/batches/{batch.id}/outcome/?format=pdf").status_code == 400


def test_what_the_sender_wrote_stays_text_and_sensitive_values_stay_out(world, analyst):
    private = {"note": "Jo is in hospital"}
    items = [refund_item(world, FORMULA, key="007", **private), refund_item(world, **private)]
    batch = checked(world, items)
    lines = lines_of(analyst, batch)
    assert (lines[0]["idempotency_key"], lines[0]["payment"]) == ("'007", f"'{FORMULA}")
    assert "hospital" not in str(lines)
    cells = load_workbook(download(analyst, batch, "xlsx")).active[2]
    assert {cell.data_type for cell in cells if cell.value in ("007", FORMULA)} == {"s"}
    assert 25.5 in [cell.value for cell in cells]
