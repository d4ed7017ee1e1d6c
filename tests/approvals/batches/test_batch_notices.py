from approvals.models.outbox import Delivery
from approvals.outbox import notifications, webhooks
from tests.approvals.batches.sending import actions_of, approved, checked, paid_out, refund_item

RECEIVERS = """
[webhooks.ledger]
url = "http://127.0.0.1/hooks"
secret_env = "OFFICE_SECRET"
events = ["pending", "succeeded", "failed", "unknown"]

[notifications.ops]
url_env = "OFFICE_SECRET"
events = ["new", "failed", "unknown"]
"""


def queued(receiver):
    return list(Delivery.objects.filter(receiver=receiver).order_by("id"))


def test_a_batch_is_told_of_once_and_only_a_row_in_doubt_by_itself(world):
    world.configure(RECEIVERS)
    payment = world.payment()
    items = [refund_item(world) for _ in range(3)] + [refund_item(world, payment) for _ in "ab"]
    batch = checked(world, items)
    (new,) = queued("notification:ops")
    title, body = notifications.compose([new])
    assert title == "To review: Refund payment (a batch of 5 rows)"
    assert body.endswith(f"/batches/{batch.id}/")
    assert notifications.still_true(new)

    world.office.fault("execute", "decline", times=2)
    world.office.fault("execute", "pay_then_drop")
    paid_out(approved(batch, world.analyst))
    *_, in_doubt, _, twin = actions_of(batch)
    world.run_when_due(in_doubt)
    world.run(world.approve(twin, reason="Two parcels."))
    paid_out(batch)

    told = [(each.event, each.action_id) for each in queued("notification:ops")]
    assert told == [("new", None), ("failed", None), ("unknown", in_doubt.id)]
    assert not notifications.still_true(new)
    hooks = [webhooks.payload(each) for each in queued("webhook:ledger")]
    assert [hook["type"] for hook in hooks] == [
        *("batch.checked", "action.unknown", "action.succeeded", "batch.finished")
    ]
    counts = hooks[-1]["data"]["batch"]["counts"]
    assert (counts["succeeded"], counts["failed"]) == (3, 2)
