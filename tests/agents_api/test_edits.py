"""What an agent is told of a reviewer's edit."""

import json

from django.utils import timezone

from approvals.compliance.erasure import request_erasure
from approvals.models.outbox import Delivery
from approvals.outbox.webhooks import payload
from approvals.values.actors import SHELL
from tests.agents_api.clients import called, mcp_client, run
from tests.approvals.audit.integrity import integrity_problem
from tests.approvals.compliance.test_erasure import tables_holding
from tests.approvals.lifecycle.editing import edited, parcel, shop  # noqa: F401

CHANGES = [
    {"path": "address.street", "change": "changed", "before": "[redacted]", "after": "[redacted]"},
    {"path": "items.1.count", "change": "changed", "before": 2, "after": 3},
    {"path": "note", "change": "changed", "before": "Sorry for the wait.", "after": "Enjoy."},
]


def by_path(changes):
    return sorted(changes, key=lambda change: change["path"])


def test_every_channel_tells_what_changed_and_why_but_nothing_sensitive(web, world, shop, rest):  # noqa: F811
    original = parcel(world)
    items = [{"sku": "mug", "count": 1}, {"sku": "tea", "count": 3}]
    changes = {"address": {"street": "Lane 12"}, "items": items, "note": "Enjoy."}
    new = edited(original, world.analyst, "They moved house.", **changes)

    async def over_mcp(action):
        async with mcp_client(web, world.key) as client:
            return await called(client, "get_action", action_id=action.id)

    def channels(action):
        delivery = Delivery(action_id=action.id, event="pending", created_at=timezone.now())
        fed = [item["action"] for item in rest.get("changes").json()["items"]]
        return (
            rest.get(f"actions/{action.id}").json(),
            run(over_mcp(action)),
            payload(delivery)["data"]["action"],
            next(one for one in fed if one["id"] == action.id),
        )

    for old, told in zip(channels(original), channels(new), strict=True):
        assert by_path(old["decision"]["changes"]) == by_path(told["changes"]) == CHANGES
        assert old["decision"]["reason"] == told["amended_because"] == "They moved house."
        assert old["superseded_by"] == new.id
        assert "edited" in old["next"]
        assert not any(word in json.dumps([old, told]) for word in ("Quay", "Lane", "analyst"))

    world.run(world.approve(new, world.analyst2))
    assert "as a reviewer edited it" in rest.get(f"actions/{new.id}").json()["next"]
    request_erasure("cus_1", by=SHELL)
    assert by_path(rest.get(f"actions/{new.id}").json()["changes"]) == CHANGES[1:]
    assert not any(map(tables_holding, ("Quay 7", "Lane 12", "moved house")))
    assert not integrity_problem()
