"""A new configuration reaches every open action in short transactions."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.lifecycle import enforcement, locks
from approvals.models import Action

TWO = '[[rules]]\nname = "Two"\napprovals = 2'


def test_actions_share_transactions_and_the_unchanged_are_not_written(world, monkeypatch):
    monkeypatch.setattr(enforcement, "RECHECKS_IN_A_TRANSACTION", 4)
    for _ in range(9):
        world.refund()

    with CaptureQueriesContext(connection) as queries:
        world.configure("# nothing new")

    assert [query["sql"] for query in queries].count("COMMIT") == 1 + 3
    assert all(action.updated_at == action.created_at for action in Action.objects.all())


def test_a_decision_goes_on_meanwhile_under_the_new_rules(world, monkeypatch):
    monkeypatch.setattr(enforcement, "RECHECKS_IN_A_TRANSACTION", 2)
    oldest, *_ = [world.refund() for _ in range(4)]
    lock_actions, decided = locks.lock_actions, []

    def lock_then_decide(ids):
        locked = lock_actions(ids)
        if not decided:
            decided.append(world.in_thread(world.approve, oldest))
        return locked

    monkeypatch.setattr(locks, "lock_actions", lock_then_decide)
    world.configure(TWO)

    assert (decided[0].state, decided[0].approvals_needed) == ("pending", 2)
    assert {action.approvals_needed for action in Action.objects.all()} == {2}
