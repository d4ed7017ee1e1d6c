import pytest

from approvals.batches.receiving import MAX_BATCH_ROWS, Item
from approvals.models.batches import Batch
from approvals.values.errors import Refusal
from tests.approvals.batches.sending import refund_item, sent


def test_the_same_batch_sent_again_is_the_same_batch(world):
    items = [refund_item(world), refund_item(world)]
    first = sent(world, items, key="march")
    assert sent(world, items, key=" march ").id == first.id
    with pytest.raises(Refusal, match=first.id) as refused:
        sent(world, items[:1], key="march")
    assert refused.value.code == "idempotency_key_reused"
    assert [row.number for row in Batch.objects.get().rows.order_by("number")] == [1, 2]


def test_what_would_refuse_every_row_refuses_the_batch(world):
    item = refund_item(world)
    for code, items, options in [
        ("invalid_batch", [], {}),
        ("too_large", [item] * (MAX_BATCH_ROWS + 1), {}),
        ("idempotency_key_required", [item, Item(" ", {})], {}),
        ("tool_not_listed", [item], {"tool": "refund"}),
        ("not_a_write", [item], {"tool": "lookup_transaction"}),
        ("invalid_arguments", [item], {"case": None}),
    ]:
        with pytest.raises(Refusal) as refused:
            sent(world, items, **options)
        assert refused.value.code == code
    assert not Batch.objects.exists()


def test_a_card_number_or_a_nul_refuses_its_row_and_is_never_stored(world):
    items = [refund_item(world, note=text) for text in ("4242 4242 4242 4242", "a\0b", "fine")]
    rows = list(sent(world, items).rows.order_by("number"))
    assert [row.status for row in rows] == ["refused", "refused", "waiting"]
    assert "card number" in rows[0].message
    assert "4242" not in str(rows[0].item)
