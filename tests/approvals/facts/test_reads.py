"""What an agent gets of an upstream's read."""

from agents_api.operations import read
from approvals.models import Event
from tests.approvals.facts.shop import READS, refusal_of


def test_a_read_needs_its_grant_and_is_redacted_and_recorded_under_its_owner(world, shop):
    shop.configure()
    asked = ("get_order", {"order_id": "ord_1"})
    assert refusal_of(read, world.caller, *asked).status == 403
    world.grant("get_order")
    shop.fake.orders["ord_1"]["contact"] = "sample@example.com"
    assert read(world.caller, *asked)["contact"] == "[email]"
    assert Event.objects.get(type="call.read").customer == "cus_1"


def test_a_token_reads_its_own_and_cannot_tell_anothers_from_none(world, shop):
    shop.configure()
    world.grant("get_order", "get_notes")
    token = shop.token("cus_1")
    assert read(token, "get_order", {"order_id": "ord_1"})["id"] == "ord_1"
    theirs, nobodys = (
        refusal_of(read, token, "get_order", {"order_id": id}) for id in ("ord_2", "ord_9")
    )
    assert (theirs.code, theirs.message.replace("_2", "_9")) == (nobodys.code, nobodys.message)
    assert refusal_of(read, token, "get_notes", {"about": "cus_2"}).status == 403


def test_a_list_comes_as_items_and_is_cut_only_past_its_tools_size(world, shop):
    shop.configure()
    world.grant("get_notes")
    notes = shop.notes["cus_1"] = [f"Note {n}: {'so ' * 30}" for n in range(200)]
    assert read(world.caller, "get_notes", {"about": "cus_1"}) == {"items": notes}

    shop.configure(reads=READS + "max_result_bytes = 6000")
    cut = read(world.caller, "get_notes", {"about": "cus_1"})
    assert cut["items"] == notes[:50]
    assert "Cut to fit 6 KB" in cut["truncated"]
    assert "items had 200 rows" in cut["truncated"]
