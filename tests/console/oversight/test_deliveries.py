from datetime import timedelta

import pytest

from approvals.models import Event
from approvals.models.outbox import Delivery
from approvals.outbox.delivery import deliver_due
from tests.approvals.outbox.listeners import pass_time, webhook

LEDGER = {"receiver": "webhook:ledger"}
NOTICE = "Some webhooks or notifications are not getting through"


@pytest.fixture
def ledger(world, listener):
    world.configure(webhook("ledger", listener))
    listener.answer_with(500)
    return listener


def give_up_on(world, count):
    for _ in range(count):
        world.reject(world.refund())
    pass_time(timedelta(days=3))
    deliver_due()


def test_a_delivery_that_keeps_failing_is_shown_until_a_retry_gets_through(world, ledger, client):
    client.force_login(world.analyst)
    action = world.reject(world.refund())
    for _ in range(3):
        assert NOTICE not in client.get("/controls/").text
        pass_time(timedelta(minutes=1))
        deliver_due()
    assert NOTICE in client.get("/controls/").text
    page = client.get("/deliveries/").text
    assert action.id in page
    assert "It answered 500 Internal Server Error." in page

    ledger.answer_with(200)
    client.force_login(world.senior)
    assert "1 message will be tried" in client.post("/deliveries/retry/", LEDGER, follow=True).text
    deliver_due()
    assert NOTICE not in client.get("/controls/").text


def test_an_admin_dismisses_one_message_and_then_a_removed_receivers_rest(world, ledger, client):
    give_up_on(world, 3)
    client.force_login(world.admin)
    client.post("/deliveries/dismiss/", LEDGER | {"message": Delivery.objects.first().id})
    assert Delivery.objects.filter(state="given_up").count() == 2

    world.configure()
    page = client.post("/deliveries/retry/", LEDGER, follow=True).text
    assert "no such webhook or channel" in page
    assert "No longer in the configuration" in page
    assert NOTICE not in client.post("/deliveries/dismiss/", LEDGER, follow=True).text
    assert Event.objects.filter(type="delivery.dropped", actor="admin").count() == 3


@pytest.mark.parametrize(
    ("role", "allowed"),
    [
        ("analyst", []),
        ("compliance", []),
        ("senior", ["retry"]),
        ("admin", ["retry", "dismiss", "test"]),
    ],
)
def test_each_role_is_offered_and_allowed_the_same(world, ledger, client, role, allowed):
    give_up_on(world, 1)
    client.force_login(getattr(world, role))
    page = client.get("/deliveries/").text
    for name in ("retry", "dismiss", "test"):
        url = f"/deliveries/{name}/"
        assert (url in page) == (name in allowed)
        assert client.post(url, LEDGER).status_code == (302 if name in allowed else 403)


def test_a_form_that_names_nothing_changes_nothing(world, ledger, client):
    give_up_on(world, 1)
    client.force_login(world.admin)
    assert client.post("/deliveries/dismiss/").status_code == 400
    assert client.post("/deliveries/dismiss/", LEDGER | {"message": "all"}).status_code == 400
    page = client.post("/deliveries/dismiss/", LEDGER | {"message": 10**30}, follow=True)
    assert "nothing left to do" in page.text
    assert Delivery.objects.get().state == "given_up"


def test_queries_do_not_grow_with_rows(world, ledger, client, queries_for):
    client.force_login(world.admin)
    give_up_on(world, 1)
    few = queries_for("/deliveries/")
    world.configure("".join(webhook(f"hook{number}", ledger) for number in range(4)))
    give_up_on(world, 3)
    assert len(queries_for("/deliveries/")) == len(few)
