import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import redis
from django.db import transaction
from django.utils import timezone

from approvals.config.active import active
from approvals.lifecycle.deciding import decisions
from approvals.models import Event
from approvals.models.outbox import TROUBLED, Delivery, Receiver
from approvals.outbox import receivers, sending, upkeep, webhooks
from approvals.outbox.announce import announce
from approvals.outbox.delivery import deliver_due, wake_due
from approvals.tasks.outbox import deliver
from approvals.values.errors import NotFound
from tests.approvals.outbox.listeners import SECRET, listening, pass_time, wait_until, webhook

LEDGER = "webhook:ledger"


@pytest.fixture
def ledger(world, listener):
    world.configure(webhook("ledger", listener))
    return listener


def rejected(world):
    return world.reject(world.refund())


def told_of(listener):
    return [post.json["data"]["action"]["id"] for post in listener.posts]


def test_announcing_costs_a_query_only_when_somebody_subscribes(
    world, listener, django_assert_num_queries
):
    action = rejected(world)
    event = Event.objects.get(type="action.rejected")
    for more, queries in [(None, 0), ('events = ["failed"]', 0), ("", 1)]:
        if more is not None:
            world.configure(webhook("one", listener, more) + webhook("two", listener, more))
        config = active()
        with transaction.atomic(), django_assert_num_queries(queries):
            announce(action, event, config)
        with transaction.atomic(), django_assert_num_queries(queries + 1):
            announce(action, event)


def test_a_change_that_is_rolled_back_sends_nothing(world, ledger):
    action = world.refund(world.payment(9000), 5000)
    with transaction.atomic():
        decisions.reject(action.id, by=world.analyst, digest=action.digest, code="duplicate")
        assert Delivery.objects.count() == 1
        transaction.set_rollback(True)
    deliver_due()
    assert not ledger.posts


def test_retries_back_off_under_one_id_until_it_arrives(world, ledger):
    ledger.answer_with(500)
    rejected(world)
    for attempt, seconds in enumerate([5, 30, 120, 600, 1800, 3600, 3600], 1):
        before = timezone.now()
        deliver_due()
        delivery = Delivery.objects.get()
        assert delivery.attempts == len(ledger.posts) == attempt
        wait = timedelta(seconds=seconds)
        assert before + wait <= delivery.due_at <= timezone.now() + wait * 1.2
        assert Delivery.objects.filter(TROUBLED).exists() == (attempt >= 3)
        pass_time(wait * 1.2)
    ledger.answer_with(200)
    deliver_due()

    assert len({post.headers["webhook-id"] for post in ledger.posts}) == 1
    assert Delivery.objects.get().state == "delivered"
    assert not Delivery.objects.filter(TROUBLED).exists()


def test_retry_after_holds_back_every_message_to_that_receiver(world, ledger):
    ledger.answer_with(429, {"retry-after": "900"})
    rejected(world), rejected(world)
    deliver_due()
    ledger.answer_with(200)
    pass_time(timedelta(seconds=600))
    deliver_due()
    assert len(ledger.posts) == 1
    pass_time(timedelta(seconds=301))
    deliver_due()
    assert len(ledger.posts) == 3


def test_an_outage_is_noticed_within_minutes_however_long_the_backlog(world, ledger):
    ledger.answer_with(503)
    actions = [rejected(world) for _ in range(6)]
    for _ in range(3):
        deliver_due()
        pass_time(timedelta(minutes=1))
    assert Delivery.objects.get(TROUBLED).action == actions[0]

    upkeep.send_test(LEDGER, by=world.admin.actor)
    deliver_due()
    assert ledger.types[3:] == ["webhook.test"]

    ledger.answer_with(200)
    ledger.posts.clear()
    pass_time(timedelta(minutes=3))
    deliver_due()
    assert told_of(ledger) == [action.id for action in actions]


def test_a_message_that_is_always_refused_holds_up_no_other(world, ledger):
    refused, fine = rejected(world), rejected(world)
    ledger.answer = lambda handler, post: handler.reply(
        422 if refused.id.encode() in post.body else 200
    )
    deliver_due()
    assert Delivery.objects.get(state="delivered").action_id == fine.id


def test_a_fault_of_our_own_is_counted_and_holds_up_no_other(world, ledger, monkeypatch):
    broken, fine = rejected(world), rejected(world)
    view_of = webhooks.view_of
    monkeypatch.setattr(webhooks, "view_of", lambda it: view_of(it if it == fine else None))
    deliver_due()
    assert told_of(ledger) == [fine.id]
    assert "log says why" in Delivery.objects.get(action=broken).problem


def test_giving_up_is_recorded_and_a_person_can_send_it_again(world, ledger):
    ledger.answer_with(503)
    action = rejected(world)
    pass_time(timedelta(days=3))
    deliver_due()
    event = Event.objects.get(type="delivery.given_up")
    assert event.action_id == action.id
    assert event.detail["problem"] == "It answered 503 Service Unavailable."

    ledger.answer_with(200)
    assert upkeep.retry(LEDGER, by=world.admin.actor) == 1
    assert Delivery.objects.filter(TROUBLED).exists()
    deliver_due()
    assert Delivery.objects.get().state == "delivered"
    assert Event.objects.get(type="delivery.retried").actor == world.admin.username
    assert upkeep.retry(LEDGER, by=world.admin.actor) == 0


def test_slow_receivers_hold_up_no_other_even_in_one_worker(world, listener):
    let_go = threading.Event()
    with listening() as slow, ThreadPoolExecutor() as threads:
        slow.answer = lambda handler, post: let_go.wait(60) and handler.reply(200)
        stuck = "".join(webhook(f"slow{n}", slow, 'timeout = "60s"') for n in range(12))
        world.configure(stuck + webhook("quick", listener))
        first = rejected(world)
        worker = threads.submit(world.in_thread, deliver_due)
        try:
            wait_until(lambda: len(slow.posts) == 12 and listener.posts)
            assert Delivery.objects.filter(state="waiting", receiver__contains="slow").count() == 12
            assert told_of(listener) == [first.id]
        finally:
            let_go.set()
        worker.result()


def test_receivers_that_hang_fill_no_thread_of_the_worker_or_of_apprise(
    world, listener, monkeypatch
):
    let_go = threading.Event()
    with listening() as slow, ThreadPoolExecutor(1) as worker:
        slow.answer = lambda handler, post: let_go.wait(60) and handler.reply(200)
        monkeypatch.setenv("SLOW_URL", slow.url.replace("http", "json"))
        monkeypatch.setenv("QUICK_URL", listener.url.replace("http", "json"))
        # More than Apprise's own pool has threads on any machine.
        channels = [f"slow{number}" for number in range(33)]
        world.configure(
            webhook("slow", slow, 'timeout = "60s"')
            + webhook("quick", listener)
            + '[notifications.quick]\nurl_env = "QUICK_URL"\n'
            + "".join(
                f'[notifications.{name}]\nurl_env = "SLOW_URL"\ntimeout = "60s"\n'
                for name in channels
            )
        )

        def send_tests(*keys):
            for key in keys:
                upkeep.send_test(key, by=world.admin.actor)
            worker.submit(deliver).result(30)

        delivered = Delivery.objects.filter(state="delivered")
        try:
            send_tests("webhook:slow", *(f"notification:{name}" for name in channels))
            wait_until(lambda: len(slow.posts) == 34)
            send_tests("webhook:quick", "notification:quick")
            wait_until(lambda: delivered.count() >= 2)
            assert {each.name for each in delivered.all()} == {"quick"}
        finally:
            let_go.set()
        wait_until(lambda: not Receiver.objects.exclude(lease=None).exists())


def test_a_410_stops_an_address_until_a_person_retries_or_changes_it(world, ledger):
    ledger.answer_with(410)
    rejected(world), rejected(world)
    deliver_due()
    rejected(world)
    pass_time(timedelta(hours=2))
    deliver_due()
    assert len(ledger.posts) == 1
    assert Delivery.objects.filter(state="given_up", problem__contains="410 Gone").count() == 3

    upkeep.retry(LEDGER, by=world.admin.actor)
    deliver_due()
    assert len(ledger.posts) == 2

    ledger.answer_with(200)
    world.configure(webhook("ledger", ledger).replace("/ledger", "/moved"))
    action = rejected(world)
    deliver_due()
    assert told_of(ledger)[2:] == [action.id]


def test_a_test_that_arrives_starts_a_stopped_address_again(world, ledger):
    ledger.answer_with(410)
    rejected(world)
    deliver_due()
    ledger.answer_with(200)
    upkeep.send_test(LEDGER, by=world.admin.actor)
    rejected(world)
    deliver_due()
    assert ledger.types[1:] == ["webhook.test", "action.rejected"]


def test_workers_that_race_send_each_message_once_and_in_order(world, ledger):
    actions = [rejected(world) for _ in range(8)]
    with ThreadPoolExecutor() as threads:
        list(threads.map(world.in_thread, [deliver_due] * 4))
    assert told_of(ledger) == [action.id for action in actions]


def test_the_messages_of_a_worker_that_died_go_out_when_its_lease_ends(world, ledger):
    rejected(world)
    wake_due()
    frozen = receivers.lease_receiver(LEDGER)
    deliver_due()
    assert not ledger.posts

    pass_time(receivers.CLAIM_LEASE)
    successor = receivers.lease_receiver(LEDGER)
    sending.serve(frozen, time.monotonic() + 60)
    assert not ledger.posts
    assert Receiver.objects.get().lease == successor.lease
    sending.serve(successor, time.monotonic() + 60)
    assert len(ledger.posts) == 1


def test_schedulers_wake_one_worker_and_again_if_redis_forgets(world, ledger, data_folder):
    with redis.Redis.from_url(data_folder.redis_url) as broker:
        wake_due()
        assert broker.llen("background") == 0
        rejected(world)
        with ThreadPoolExecutor() as threads:
            list(threads.map(world.in_thread, [wake_due] * 4))
        assert broker.llen("background") == 1
        broker.flushall()
        pass_time(timedelta(seconds=5))
        wake_due()
        assert broker.llen("background") == 1


def test_a_corrected_address_gets_the_backlog(world, listener):
    with listening() as gone:
        world.configure(webhook("ledger", gone))
    action = rejected(world)
    deliver_due()
    assert "No connection could be made" in Delivery.objects.get().problem

    world.configure(webhook("ledger", listener))
    pass_time(timedelta(minutes=1))
    deliver_due()
    assert told_of(listener) == [action.id]


def test_what_the_configuration_no_longer_asks_for_is_dropped(world, listener):
    world.configure(webhook("narrowed", listener) + webhook("removed", listener))
    rejected(world)
    world.configure(webhook("narrowed", listener, 'agents = ["sales-bot"]'))
    deliver_due()
    upkeep.tidy()

    assert not listener.posts
    assert list(Delivery.objects.values_list("state", flat=True)) == ["dropped"] * 2
    assert Event.objects.filter(type="delivery.dropped").count() == 2


def test_tidying_gives_up_a_dead_receivers_backlog_and_forgets_only_what_is_settled(world, ledger):
    rejected(world)
    deliver_due()
    ledger.answer_with(503)
    rejected(world), rejected(world)
    deliver_due()
    pass_time(timedelta(days=4))
    upkeep.tidy()
    assert sorted(Delivery.objects.values_list("state", "attempts")) == [
        ("delivered", 1),
        ("given_up", 0),
        ("given_up", 1),
    ]

    pass_time(timedelta(days=31))
    upkeep.tidy()
    assert list(Delivery.objects.values_list("state", flat=True)) == ["given_up"] * 2
    assert upkeep.dismiss(LEDGER, by=world.admin.actor) == 2
    pass_time(timedelta(days=31))
    upkeep.tidy()
    assert not Delivery.objects.exists()


def test_messages_outlast_any_outage_of_our_own(world, ledger):
    rejected(world)
    pass_time(timedelta(days=40))
    upkeep.tidy()
    deliver_due()
    assert ledger.types == ["action.rejected"]


def test_a_test_message_is_tried_once_and_raises_no_notice(world, ledger):
    ledger.answer_with(401)
    upkeep.send_test(LEDGER, by=world.admin.actor)
    deliver_due()

    assert ledger.types == ["webhook.test"]
    assert Delivery.objects.get().state == "given_up"
    assert not Delivery.objects.filter(TROUBLED).exists()
    with pytest.raises(NotFound):
        upkeep.send_test("webhook:nobody", by=world.admin.actor)


def test_real_workers_pay_a_refund_and_tell_the_ledger(world, ledger, worker):
    worker.start(HOOK_SECRET=SECRET)
    action = world.refund(world.payment(9000), 5000)
    world.approve(action)
    wait_until(lambda: Delivery.objects.filter(state="delivered").exists())
    assert (ledger.types, told_of(ledger)) == (["action.succeeded"], [action.id])
