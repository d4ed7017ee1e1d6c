"""Each limit under a real two-connection race, beside a control that shows it without the lock."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
from django.db import IntegrityError, connection

from approvals.access.agents import revoke_agent
from approvals.controls.pauses import pause
from approvals.lifecycle import locks
from approvals.lifecycle.asking import staging
from approvals.lifecycle.deciding import amending, approving, decisions
from approvals.lifecycle.sending import leases
from approvals.models import Action, Event
from approvals.models.statements import ModelQuery
from approvals.values.errors import Refusal

both_ways = pytest.mark.parametrize("locked", [True, False], ids=["locked", "control"])


@pytest.fixture
def race(world, monkeypatch):
    """Stop `first` just after `step` of it, and let `second` run until it ends or meets a lock."""

    def run(first, second, *, after):
        module, name = after
        step = getattr(module, name)
        reached, go_on = threading.Event(), threading.Event()

        def step_and_wait(*arguments, **options):
            result = step(*arguments, **options)
            if not reached.is_set():
                reached.set()
                assert go_on.wait(60)
            return result

        monkeypatch.setattr(module, name, step_and_wait)
        with ThreadPoolExecutor(2) as pool:
            one = pool.submit(outcome_of, first)
            assert reached.wait(60), one.result()
            other = pool.submit(outcome_of, second)
            while not other.done() and not someone_waits_for_a_lock():
                time.sleep(0.01)
            go_on.set()
            return one.result(), other.result()

    return run


def outcome_of(call):
    try:
        call()
    except Refusal as refusal:
        return refusal.code
    except IntegrityError:
        return "database_error"
    finally:
        connection.close()
    return "ok"


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted)")
        return cursor.fetchone()[0]


def without(monkeypatch, lock):
    numbers = count()
    stand_ins = {
        "target_lock": lambda _: f"nobody else's {next(numbers)}",
        "key_lock": lambda _: f"nobody else's {next(numbers)}",
        "take": lambda _: None,
        "begin_exclusive_change": locks.begin_change,
        "_LOCKED_ACTION": ModelQuery(Action, "WHERE own.id = $1"),
    }
    monkeypatch.setattr(locks, lock, stand_ins[lock])


@both_ways
def test_two_refunds_of_40_against_60(world, race, monkeypatch, locked):
    payment = world.payment(6000)
    if not locked:
        without(monkeypatch, "target_lock")

    def refund():
        world.refund(payment, 4000)

    outcomes = race(refund, refund, after=(staging, "admit"))

    assert outcomes == ("ok", "exceeds_refundable" if locked else "ok")


@both_ways
def test_a_split_refund_cannot_slip_under_a_threshold(world, race, monkeypatch, locked):
    world.configure('[[rules]]\nname = "Large"\nover = { USD = "50" }\napprovals = 2')
    payment = world.payment()
    if not locked:
        without(monkeypatch, "target_lock")

    race(
        lambda: world.refund(payment, 3000),
        lambda: world.refund(payment, 3001),
        after=(staging, "admit"),
    )

    assert {a.approvals_needed for a in Action.objects.all()} == ({2} if locked else {1})


@both_ways
def test_one_key_for_two_payments(world, race, monkeypatch, locked):
    one, other = world.payment(), world.payment()
    if not locked:
        without(monkeypatch, "key_lock")

    outcomes = race(
        lambda: world.refund(one, key="k"),
        lambda: world.refund(other, key="k"),
        after=(staging, "admit"),
    )

    assert outcomes == (("ok", "idempotency_key_reused") if locked else ("database_error", "ok"))


def test_one_key_twenty_times_at_once_for_the_whole_payment(world):
    payment = world.payment(2550)

    with ThreadPoolExecutor(20) as pool:
        calls = [pool.submit(world.in_thread, world.refund, payment, key="k") for _ in range(20)]

    assert {call.result().id for call in calls} == {Action.objects.get().id}


@both_ways
@pytest.mark.parametrize("per", ["agent", "customer", "all"])
@pytest.mark.parametrize("limit", ['max = { USD = "30" }', "max_count = 1"], ids=["sum", "count"])
def test_the_last_of_a_budget(world, race, monkeypatch, locked, per, limit):
    # A customer's first action takes a lock of its own, on the new customer's row.
    world.reject(world.refund(world.payment(customer="cus_1")))
    world.configure(f'[[budgets]]\nname = "B"\nper = "{per}"\nwindow = "1h"\n{limit}')
    one, other = (world.payment(customer="cus_1") for _ in range(2))
    if not locked:
        without(monkeypatch, "take")

    outcomes = race(
        lambda: world.refund(one), lambda: world.refund(other), after=(staging, "admit")
    )

    assert outcomes == ("ok", "over_budget" if locked else "ok")


@both_ways
@pytest.mark.parametrize(
    ("limit", "refusal"), [("per_day", "over_daily_limit"), ("per_action", "over_limit")]
)
def test_the_last_of_an_approvers_limit(world, race, monkeypatch, locked, limit, refusal):
    world.configure(f'[approver_limits.analyst]\n{limit} = {{ USD = "30" }}')
    payment = world.payment()
    one, other = world.refund(payment, 2000), world.refund(payment, 2001)
    # It would wait for the first's row, after the decision, and so look like the lock.
    monkeypatch.setattr(approving, "recheck_siblings", lambda *_: None)
    if not locked:
        without(monkeypatch, "take")

    outcomes = race(
        lambda: world.approve(one), lambda: world.approve(other), after=(approving, "_take_seat")
    )

    assert outcomes == ("ok", refusal if locked else "ok")


@both_ways
def test_the_two_approvals_of_one_action(world, race, monkeypatch, locked):
    world.configure('[[rules]]\nname = "Two"\napprovals = 2')
    action = world.refund()
    if not locked:
        without(monkeypatch, "_LOCKED_ACTION")

    race(
        lambda: world.approve(action),
        lambda: world.approve(action, by=world.analyst2),
        after=(approving, "_take_seat"),
    )

    assert world.fresh(action).state == ("approved" if locked else "pending")


@both_ways
def test_two_rejections_of_one_action(world, race, monkeypatch, locked):
    action = world.refund()
    if not locked:
        without(monkeypatch, "_LOCKED_ACTION")

    def reject():
        world.reject(action)

    race(reject, reject, after=(decisions, "open_for_decision"))

    assert world.story(action).count("rejected") == (1 if locked else 2)


def test_an_approval_that_lands_while_an_amendment_reads_its_facts_wins(world, race):
    action = world.refund()

    outcomes = race(
        lambda: amending.amend(action.id, by=world.senior, digest=action.digest, amount=1),
        lambda: world.approve(action),
        after=(amending, "_lowered"),
    )

    assert outcomes == ("already_decided", "ok")
    assert Action.objects.get().state == "approved"


@both_ways
def test_one_task_delivered_to_two_workers(world, race, monkeypatch, locked):
    action = world.approve(world.refund())
    if not locked:
        without(monkeypatch, "_LOCKED_ACTION")

    def run():
        world.run(action)

    outcomes = race(run, run, after=(leases, "enforce"))

    assert outcomes == ("ok" if locked else "database_error", "ok")
    assert (action.attempts.count(), world.office.executions) == (1, 1)


@both_ways
def test_no_attempt_is_claimed_once_a_pause_commits(world, race, monkeypatch, locked):
    action = world.approve(world.refund())
    if not locked:
        without(monkeypatch, "begin_exclusive_change")

    queue_change = locks.queue_change

    def queue_and_send():
        in_force = queue_change()()
        return lambda: in_force

    # So that it can be stopped before it has locked the action.
    monkeypatch.setattr(locks, "queue_change", queue_and_send)
    race(
        lambda: leases.take_lease(action),
        lambda: pause("all", by=world.senior.actor, reason="Now."),
        after=(locks, "queue_change"),
    )

    order = Event.objects.filter(type__in=["action.executing", "pause.started"]).order_by("id")
    assert order[0].type == ("action.executing" if locked else "pause.started")


@both_ways
def test_revoking_an_agent_catches_what_it_is_staging(world, race, monkeypatch, locked):
    payment = world.payment()
    if not locked:
        without(monkeypatch, "begin_exclusive_change")

    race(
        lambda: world.refund(payment),
        lambda: revoke_agent("support-bot", by=None),
        after=(staging, "admit"),
    )

    assert Action.objects.get().state == ("cancelled" if locked else "pending")


@both_ways
def test_a_stricter_configuration_catches_what_is_being_staged(world, race, monkeypatch, locked):
    payment = world.payment()
    if not locked:
        without(monkeypatch, "begin_exclusive_change")

    race(
        lambda: world.refund(payment),
        lambda: world.configure('[[rules]]\nname = "Two"\napprovals = 2'),
        after=(staging, "admit"),
    )

    assert Action.objects.get().approvals_needed == (2 if locked else 1)
