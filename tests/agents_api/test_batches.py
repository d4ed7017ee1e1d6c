import json

from agents_api import bodies
from approvals.models.batches import Batch
from tests.agents_api.clients import CASE, Rest, refund
from tests.approvals.batches.sending import tended


def body_of(*arguments):
    items = [{"idempotency_key": f"row-{n}", "arguments": it} for n, it in enumerate(arguments)]
    return {"tool": "refund_payment", "case": CASE, "items": items}


def test_a_batch_is_accepted_followed_and_cancelled(world, rest):
    body = body_of(refund(world.payment(currency="GBP")), refund("txn_missing"), "nonsense")
    accepted = rest.post("batches", body | {"thread": "outage"}, "march")
    id = accepted.json()["id"]
    assert (accepted.status_code, accepted.json()["checked"]) == (202, False)
    assert accepted["Location"] == f"/api/v1/batches/{id}"

    batch = tended(Batch.objects.get())
    seen = rest.get(f"batches/{id}").json()
    assert (seen["checked"], seen["totals"]) == (True, {"GBP": 2550})
    assert {name: n for name, n in seen["counts"].items() if n} == {"pending": 1, "refused": 2}
    page = rest.get(f"batches/{id}/rows", limit=2).json()
    staged, refused = page["items"]
    assert (staged["action"]["batch"], staged["action"]["thread"]) == (id, "outage")
    assert (refused["idempotency_key"], refused["error"]["code"]) == ("row-1", "unknown_payment")
    rest_of_it = rest.get(f"batches/{id}/rows", cursor=page["next_cursor"]).json()
    assert [row["error"]["code"] for row in rest_of_it["items"]] == ["invalid_arguments"]

    again = rest.post("batches", body, "march")
    assert (again.status_code, again.json()["id"], again["Idempotent-Replayed"]) == (
        202,
        id,
        "true",
    )
    assert rest.post("batches", body_of({}), "march").json()["code"] == "idempotency_key_reused"
    assert rest.post(f"batches/{id}/cancel").json()["stopped"]
    tended(batch)
    assert rest.get(f"batches/{id}").json()["counts"]["cancelled"] == 1


def test_a_batch_is_its_senders_alone(world, host):
    ours, theirs = world.payment(currency="GBP", customer="cus_a"), world.payment(currency="GBP")
    token = host.for_customer("cus_a")
    id = token.post("batches", body_of(refund(ours), refund(theirs)), "k").json()["id"]
    tended(Batch.objects.get())
    assert token.get(f"batches/{id}").json()["counts"]["refused"] == 1
    assert host.get(f"batches/{id}").status_code == 200
    for stranger in (Rest(world.key), host.for_customer("cus_b")):
        assert stranger.get(f"batches/{id}").status_code == 404
        assert stranger.get(f"batches/{id}/rows").status_code == 404
        assert stranger.post(f"batches/{id}/cancel").status_code == 404


def test_ten_thousand_rows_are_taken_and_more_is_refused(world, rest):
    full = json.dumps(body_of(*[refund("txn_1")] * 10_000), indent=2).encode()
    assert len(full) > bodies.MAX_BODY_BYTES
    assert rest.post("batches", full, "full").json()["rows"] == 10_000
    for body, status, words in [
        (body_of(*[{}] * 10_001), 413, "10,000 rows"),
        (b" " * bodies.BATCH.bytes + b"{}", 413, "bytes"),
        (body_of() | {"items": [{"arguments": {}}]}, 422, "items.0.idempotency_key"),
        (body_of() | {"items": ["x"]}, 422, "items.0"),
        (body_of(), 422, "at least one"),
    ]:
        refused = rest.post("batches", body, "more")
        assert refused.status_code == status
        assert words in refused.json()["detail"]
    assert rest.post("batches", body_of({})).json()["code"] == "idempotency_key_required"
