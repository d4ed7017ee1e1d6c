from collections import Counter, defaultdict
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.db import connection, transaction
from django.utils import timezone

from approvals.audit.live import check_log
from approvals.compliance import retention
from approvals.compliance.erasure import request_erasure
from approvals.config.active import active
from approvals.models import Action
from approvals.models.rollups import BudgetChange, BudgetTotal
from approvals.policy import budgets
from approvals.rollups import budget_totals
from approvals.rollups.budget_totals import ACTIONS, update_budget_totals, used_by, used_by_each
from approvals.rollups.tallies import tallies_agree, update_tallies
from approvals.values.actors import SHELL
from approvals.values.errors import Forbidden
from approvals.values.states import OPEN, UNSENT
from tests.approvals.audit.logs import as_superuser
from tests.approvals.rollups.random_past import RandomPast
from tests.approvals.rollups.reads import rows_read
from tests.console.oversight.past import action

BUDGET = '[[budgets]]\nname = "{}"\nper = "{}"\nwindow = "{}"\n{}\n'
DOLLARS = 'max = { USD = "100.00" }'
BUDGETS = [
    BUDGET.format("Overall", "all", "30d", DOLLARS),
    BUDGET.format("Refunds", "agent", "90m", 'tools = ["refund_payment"]\nmax_count = 9'),
    BUDGET.format("Each", "customer", "7d", 'max = { USD = "90.00", JPY = "7000" }\nmax_count = 7'),
    BUDGET.format("Sales", "customer", "30d", f'agents = ["sales-bot"]\n{DOLLARS}'),
]


def from_the_rows(rows, budget, now):
    used, unsent = Counter(), Counter()
    for row in rows:
        paid = row.state == "succeeded" and row.finished_at > now - budget.window
        named = row.tool in (budget.tools or [row.tool])
        if (
            (paid or row.state in OPEN)
            and named
            and row.agent_id in (budget.agents or [row.agent_id])
        ):
            subject = budgets.subject_of(budget, row) or ""
            amount = 0 if row.incoming and not budget.tools else row.amount or 0
            for unit, worth in ((ACTIONS, 1), (row.currency, amount)):
                used[subject, unit] += worth
                unsent[subject, unit] += worth * (row.state in UNSENT)
    return sorted((*key, sum, unsent[key]) for key, sum in used.items() if sum)


def shares(totals, budget):
    most, found = {ACTIONS: budget.max_count, **budget.max}, defaultdict(float)
    for subject, unit, used, _ in totals:
        found[subject] = max(found[subject], used / most[unit] if most.get(unit) else 0)
    return sorted(found.values(), reverse=True)[: budgets.CUSTOMERS_SHOWN]


@pytest.mark.parametrize("seed", range(2))
def test_totals_equal_the_rows_whatever_changed_and_however_late_they_are(world, seed):
    start = timezone.now()
    windows = [timedelta(days=30), timedelta(days=7), timedelta(minutes=90), timedelta()]
    past = RandomPast(world, seed, [start - window for window in windows])
    chance = past.chance

    def some_time():
        return start + timedelta(seconds=chance.choice([0, 1e-6, 50, -50, 3000, 200_000]))

    for round in range(12):
        if round % 5 == 0:
            world.configure("".join(chance.sample(BUDGETS, 3)))
        past.go_on(new=25, changed=chance.choice([2, 20]))
        if chance.random() < 0.6:
            with patch.object(budget_totals, "database_now", some_time):
                update_budget_totals()
            assert not BudgetChange.objects.exists()
        rows = list(Action.objects.all())
        for budget in active().budgets:
            expected = from_the_rows(rows, budget, now := some_time())
            assert used_by_each(budget, now) == expected
            for subject in {"", chance.choice(expected or [("",)])[0]}:
                theirs = [it for it in expected if it[0] == subject]
                assert used_by(subject, budget, now).rows == theirs
            if budget.per == "customer":
                biggest = budget_totals.used_by_the_biggest(budgets.CUSTOMERS_SHOWN, budget, now)
                assert set(biggest) <= set(expected)
                assert shares(biggest, budget) == shares(expected, budget)
        assert budget_totals.miscounted_budgets() == []


def test_a_budget_refuses_by_its_totals_and_frees_up_as_its_window_moves(world):
    world.configure(BUDGETS[0])
    world.paid_refund(amount=6000)
    update_budget_totals()
    waiting = world.refund(amount=3000)
    with pytest.raises(Forbidden, match=r"\$10.00 left"):
        world.refund(amount=1001)
    world.reject(waiting)
    world.refund(amount=4000)
    update_budget_totals()
    world.pass_time(days=31)
    with pytest.raises(Forbidden, match=r"\$60.00 left"):
        world.refund(amount=6001)


def test_a_budget_with_totals_reads_no_action_of_its_window(world):
    world.configure(BUDGETS[0] + BUDGETS[2])
    moments = [timezone.now() - timedelta(minutes=20 * n + 10) for n in range(1500)]
    Action.objects.bulk_create(action(at, amount=1, finished_at=at) for at in moments)

    def check():
        used_by("", active().budgets[0], timezone.now())
        assert budgets.usage(active())[0].count == 1500

    assert rows_read(check) > 1500
    update_budget_totals()
    assert rows_read(check) < 20


def test_erasure_and_retention_change_no_figure(world, monkeypatch):
    world.configure(BUDGETS[2] + '[retention]\npersonal = "400d"')
    for customer in ("cus_asked", "cus_due"):
        world.paid_refund(world.payment(customer=customer))
    update_budget_totals()
    update_tallies()
    before = budgets.usage(active())
    assert request_erasure("cus_asked", by=SHELL).done_at
    monkeypatch.setattr(retention, "database_now", lambda: timezone.now() + timedelta(401))
    assert retention.erase_due(by=SHELL)["actions"] == 1
    assert budgets.usage(active()) == before
    assert tallies_agree()
    assert budget_totals.miscounted_budgets() == []


def test_an_open_write_neither_holds_up_the_totals_nor_is_lost_by_them(world):
    world.configure(BUDGETS[0])
    update_budget_totals()
    with transaction.atomic():
        world.refund(amount=700)
        world.in_thread(update_budget_totals)
        world.in_thread(update_tallies)
    update_budget_totals()
    assert BudgetTotal.objects.get(unit="USD").used == 700


def test_a_write_does_not_wait_for_the_totals_and_nor_does_a_second_scheduler(world):
    world.configure(BUDGETS[0])
    world.refund(amount=700)
    with transaction.atomic():
        update_budget_totals_here()
        world.in_thread(world.refund, amount=200)
        world.in_thread(update_budget_totals)
    update_budget_totals()
    assert BudgetTotal.objects.get(unit="USD").used == 900


def update_budget_totals_here():
    """In the caller's transaction, which then holds its locks."""
    with connection.cursor() as cursor:
        cursor.execute(budget_totals._ALONE)
    budget_totals._update(active().budgets, timezone.now())


@pytest.mark.parametrize(
    ("tampering", "named"),
    [
        ("UPDATE approvals_budgettotal SET used = 1", "the budget “Overall”"),
        ("DELETE FROM approvals_budgetchange", "the budget “Overall”"),
        ("UPDATE approvals_budgetwindow SET since = now()", "the budget “Overall”"),
        ("UPDATE approvals_tally SET count = count + 1 WHERE span = 96", "Insights"),
        ("DELETE FROM approvals_stalequarter", "Insights"),
    ],
)
def test_the_log_check_finds_changed_totals_and_counts_them_again(world, tampering, named):
    world.configure(BUDGETS[0])
    world.paid_refund(amount=6000)
    update_budget_totals()
    update_tallies()
    world.refund(amount=3000)
    as_superuser(tampering)
    assert f"The totals of {named} were changed" in check_log().message
    assert "events verified" in check_log().message
    with pytest.raises(Forbidden, match=r"\$10.00 left"):
        world.refund(amount=1001)
