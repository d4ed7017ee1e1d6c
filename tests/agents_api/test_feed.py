import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
from django.db import transaction

from approvals.agents import feed
from approvals.models.threads import Change
from tests.agents_api.clients import Rest
from tests.agents_api.test_threads import staged


def read(client, **query):
    page = client.get("changes", **query).json()
    return [(item["action"]["id"], item["type"]) for item in page["items"]], page["next_cursor"]


def test_it_gives_every_change_once_in_order_and_the_same_again(world, rest):
    paid = world.paid_refund()
    world.refund(caller=world.add_agent("other")[2])

    first = rest.get("changes", limit=3).json()
    last, cursor = read(rest, cursor=first["next_cursor"])

    moves = [(item["previous_state"], item["type"]) for item in first["items"]]
    assert moves == [
        (None, "action.pending"),
        ("pending", "action.approved"),
        ("approved", "action.executing"),
    ]
    assert (first["has_more"], last) == (True, [(paid.id, "action.succeeded")])
    assert read(rest, cursor=cursor) == ([], cursor)
    assert rest.get("changes", limit=3).json() == first
    for wrong in ("act_1", "-1", "9" * 19, "²"):
        assert rest.get("changes", cursor=wrong).json()["code"] == "invalid_cursor"


def test_a_change_that_commits_late_is_not_left_behind_the_cursor(transactional_db, world, rest):
    slow, quick = world.refund(), world.refund()
    _, cursor = read(rest)
    written, may_commit = threading.Event(), threading.Event()

    def reject_slowly():
        with transaction.atomic():
            world.reject(slow)
            written.set()
            may_commit.wait(60)

    with ThreadPoolExecutor(1) as pool:
        held_open = pool.submit(world.in_thread, reject_slowly)
        assert written.wait(60)
        world.reject(quick, world.analyst2)
        meanwhile, cursor = read(rest, cursor=cursor)
        may_commit.set()
        held_open.result()

    assert meanwhile == [(quick.id, "action.rejected")]
    assert read(rest, cursor=cursor)[0] == [(slow.id, "action.rejected")]
    # The control: a cursor of ids would have passed it.
    by_id = Change.objects.filter(state="rejected").order_by("id")
    assert [change.action_id for change in by_id] == [slow.id, quick.id]


def test_a_token_reads_only_its_customers_and_the_host_misses_none(world, host):
    tokens = {name: host.for_customer(name) for name in ("cus_1", "cus_2")}
    own = {
        name: (staged(token, world.payment(customer=name)).json()["id"], "action.pending")
        for name, token in tokens.items()
    }

    changes, cursor = read(tokens["cus_2"])

    assert changes == [own["cus_2"]]
    places = [feed.Place("shop", scope, int(cursor)) for scope in ("", "cus_1", "cus_2", "cus_3")]
    assert feed.with_news(places) == places[:2]
    assert sorted(read(host)[0]) == sorted(own.values())
    assert feed.with_news(places) == places[:2]
    assert read(Rest(world.key))[0] == []


def test_a_wait_ends_with_the_next_change_or_with_nothing(web, world):
    action = world.refund()
    headers = {"Authorization": f"Bearer {world.key}"}
    with httpx.Client(base_url=f"{web.url}/api/v1", headers=headers, timeout=50) as http:
        cursor = http.get("/changes?wait=60").json()["next_cursor"]
        with ThreadPoolExecutor(1) as pool:
            waiting = pool.submit(http.get, f"/changes?wait=60&cursor={cursor}")
            nothing = http.get(f"/changes?wait=0.5&cursor={cursor}").json()
            assert not waiting.done()
            world.reject(action)
        chunks = iter([b'{"messages"', b": []}"])
        assert http.put("/threads/ada%2F7/transcript", content=chunks).json()["thread"] == "ada/7"

    assert nothing == {"items": [], "next_cursor": cursor, "has_more": False}
    assert [item["type"] for item in waiting.result().json()["items"]] == ["action.rejected"]
    assert "ada/7" not in web.output
