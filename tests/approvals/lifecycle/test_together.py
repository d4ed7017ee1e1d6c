"""A worker's threads claim, seal and record several actions at once."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.db import connection

from approvals.audit.sealing import sealed_among
from approvals.config import active
from approvals.connectors.protocol import Outcome
from approvals.lifecycle.sending import execution
from approvals.lifecycle.sending.endings import Answer, Doubt, record_endings
from approvals.lifecycle.sending.leases import take_lease, take_leases
from approvals.models import Action, Event
from approvals.runtime.together import Together

BUDGET = '[[budgets]]\nname = "Day"\nper = "all"\nwindow = "1d"\nmax = { USD = "50" }'


def approved(world, count, amount=2000):
    return [world.approve(world.refund(world.payment(), amount)) for _ in range(count)]


def states(world, actions):
    return [world.fresh(action).state for action in actions]


def transactions_of(event_type):
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT DISTINCT xmin::text FROM approvals_event WHERE type = %s", [event_type]
        )
        return len(cursor.fetchall())


def in_one_group(step, keys):
    """Each key arrives on a thread of its own while an earlier group is being served."""
    with ThreadPoolExecutor(len(keys)) as pool:
        with step._serving:
            asked = [pool.submit(step, key, key) for key in keys]
            while set(step._next.items) != set(keys) or not all(it.running() for it in asked):
                time.sleep(0.01)
        return [it.exception() or it.result() for it in asked]


def test_those_who_arrive_meanwhile_are_served_in_one_go():
    groups = []

    def several(items):
        groups.append(sorted(items))
        return {item: item * 2 for item in items if item != 3}

    assert in_one_group(Together(several, str), [1, 2, 3]) == [2, 4, "3"]
    assert groups == [[1, 2, 3]]


def test_one_that_raises_spoils_nothing_for_the_others():
    step = Together(lambda items: {item: 6 // item for item in items}, lambda item: 6 // item)

    one, spoiler, two = in_one_group(step, [1, 0, 2])

    assert (one, type(spoiler), two) == (6, ZeroDivisionError, 3)
    assert step(6, 6) == 1


def test_a_result_goes_to_only_one_of_two_who_ask_with_one_key():
    joined, items = threading.Semaphore(0), []

    class Key:
        def __hash__(self):
            return 1

        def __eq__(self, other):
            joined.release()
            return True

    step = Together(lambda _: dict.fromkeys(items, "lease"), lambda _: "alone")
    items.append(Key())
    with ThreadPoolExecutor(2) as pool:
        with step._serving:
            asked = [pool.submit(step, Key(), None) for _ in range(2)]
            assert joined.acquire(timeout=60)
        assert sorted(it.result() for it in asked) == ["alone", "lease"]


def test_several_are_claimed_sealed_and_recorded_at_the_cost_of_one(
    world, django_assert_num_queries
):
    actions = approved(world, 3)

    with django_assert_num_queries(4):  # two trips, and Django's own BEGIN and COMMIT
        leases = list(take_leases(actions).values())
    events = [lease.event_id for lease in leases]
    assert sealed_among([*events, 0]) == sealed_among([*events, 0]) == set(events)
    endings = [Answer(Outcome("succeeded", reference="rf_1"), "reply"), Doubt("No answer.")]
    assert record_endings(list(zip(leases, endings, strict=False))) == [a.id for a in actions[:2]]

    assert states(world, actions) == ["succeeded", "unknown", "executing"]
    assert transactions_of("action.executing") == 1


def test_one_that_is_locked_is_left_out_and_one_that_has_moved_on_gets_no_lease(world):
    locked, taken, free = actions = approved(world, 3)
    earlier = take_lease(taken)

    with psycopg.connect(connection.connection.info.dsn) as other:
        other.execute("SELECT FROM approvals_action WHERE id = %s FOR UPDATE", [locked.id])
        leases = take_leases(actions)
        other.execute("SELECT FROM approvals_action WHERE id = %s FOR UPDATE", [taken.id])
        recorded = record_endings([(it, Doubt("No answer.")) for it in (earlier, leases[free.id])])

    assert (leases.keys(), leases[taken.id], recorded) == ({taken.id, free.id}, None, [free.id])
    assert states(world, actions) == ["approved", "executing", "unknown"]


def test_those_claimed_together_do_not_overrun_a_new_budget(world):
    actions = approved(world, 3)
    world.configure(BUDGET)
    active.active()

    take_leases(actions)

    assert states(world, actions) == ["executing", "executing", "approved"]
    assert world.fresh(actions[2]).error["code"] == "over_budget"


@pytest.mark.parametrize("together", [True, False])
def test_a_budget_that_this_process_has_not_heard_of_is_locked_all_the_same(
    world, monkeypatch, together
):
    (action,) = approved(world, 1)
    before, sent = active.active(), []
    world.configure(BUDGET)
    monkeypatch.setattr(active, "_last_seen", before)

    def note(execute, sql, *rest):
        sent.append(sql)
        return execute(sql, *rest)

    with connection.execute_wrapper(note):
        execution.run(action.id, together=together)

    claim = max(n for n, sql in enumerate(sent) if "INSERT INTO approvals_attempt" in sql)
    locking = [sql for sql in sent[:claim] if "FOR NO KEY UPDATE" in sql]
    assert ["pg_advisory_xact_lock(" in sql for sql in locking] == [False, True]
    assert world.fresh(action).state == "succeeded"


def test_threads_that_all_go_for_one_backlog_pay_each_once(world):
    actions = approved(world, 12)

    def run(action):
        try:
            execution.run_or_put_off(action.id)
        finally:
            connection.close()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(run, [action for action in actions for _ in range(2)]))

    assert set(Action.objects.values_list("state", "attempt_count")) == {("succeeded", 1)}
    assert world.office.executions == Event.objects.filter(type="action.sent").count() == 12
