from collections import Counter
from datetime import timedelta

import pytest
from django.db import transaction
from django.utils import timezone

from approvals.audit.live import check_log
from approvals.config.active import active
from approvals.lifecycle.context import verdict_now
from approvals.models import Action, Approval
from approvals.models.approver_totals import BLOCK, ApproverTotal
from approvals.policy.usage import DAY
from approvals.rollups.approver_totals import (
    approver_totals_agree,
    merge_approver_totals,
    paid_out_within,
    sum_approvals_again,
)
from approvals.values.errors import Forbidden
from approvals.values.states import HOLDING
from tests.approvals.audit.logs import as_superuser
from tests.approvals.rollups.random_past import RandomPast
from tests.approvals.rollups.reads import rows_read
from tests.console.oversight.past import action

LIMITS = """
[approver_limits.analyst]
per_action = { USD = "100.00" }
per_day = { USD = "100.00" }
"""


def from_the_rows(approvals, since, last_id):
    used = Counter()
    for one in approvals:
        stands = not one.voided_at and one.action.state in HOLDING and not one.action.incoming
        if stands and one.given_at > since and one.id <= last_id:
            for person in filter(None, (one.person_id, one.on_behalf_of_id)):
                used[person, one.action.currency] += one.action.amount or 0
    return +used


@pytest.mark.parametrize("seed", range(2))
def test_totals_equal_the_approvals_whatever_changed_and_however_late_they_are_merged(world, seed):
    now = timezone.now()
    past = RandomPast(world, seed, [now])
    chance, people = past.chance, [world.analyst.pk, world.senior.pk]

    def approval(number, id):
        # Roughly in order over two days, with many at one moment, and some exactly a day apart.
        hours = (number + chance.randrange(-9, 9)) // 7
        person, other = chance.sample(people, 2)
        return Approval(
            action_id=id,
            person_id=person,
            on_behalf_of_id=chance.choice([None, None, other]),
            given_at=now + timedelta(hours=hours - 50.5),
        )

    for _ in range(8):
        before = len(past.ids)
        past.go_on(new=40, changed=chance.choice([2, 40]))
        Approval.objects.bulk_create(approval(*it) for it in enumerate(past.ids[before:], before))
        voided = Approval.objects.filter(action__in=chance.sample(past.ids, 4), voided_at=None)
        voided.update(voided_at=now)
        chance.choice([merge_approver_totals, merge_approver_totals, sum_approvals_again, list])()
        past.go_on(new=0, changed=chance.choice([0, 10]))
        rows = list(Approval.objects.select_related("action").order_by("id"))
        assert paid_out_within(DAY, people) == from_the_rows(rows, now - DAY, rows[-1].id)
        for last in chance.sample(rows, 25):
            expected = from_the_rows(rows, last.given_at - DAY, last.id)
            assert paid_out_within(DAY, people, up_to=last) == expected
        assert approver_totals_agree()


def test_approving_and_sending_do_not_read_the_rest_of_the_day(world):
    world.configure(LIMITS)
    now = timezone.now()
    earlier = Action.objects.bulk_create(action(now, amount=1) for _ in range(1500))
    Approval.objects.bulk_create(
        Approval(action=it, person=world.analyst, given_at=now) for it in earlier
    )
    merge_approver_totals()
    assert ApproverTotal.objects.count() <= 1500 // BLOCK + 2
    fits, too_much = world.refund(amount=8500), world.refund(amount=1)
    assert rows_read(lambda: verdict_now(world.approve(fits), active())) < 3 * BLOCK
    with pytest.raises(Forbidden, match=r"\$0.00 of that is left"):
        world.approve(too_much)


def test_an_open_approval_neither_holds_up_a_merge_nor_is_lost_by_it(world):
    first, second = world.refund(amount=200), world.refund(amount=700)
    world.approve(first)
    with transaction.atomic():
        world.approve(second)
        world.in_thread(merge_approver_totals)
        world.in_thread(sum_approvals_again)
    merge_approver_totals()
    assert paid_out_within(DAY, [world.analyst.pk]) == {(world.analyst.pk, "USD"): 900}


@pytest.mark.parametrize(
    "tampering",
    [
        "UPDATE approvals_approvertotal SET amount = 1",
        "UPDATE approvals_approvertotal SET latest = latest - interval '2 days'",
        "DELETE FROM approvals_approvertotal",
    ],
)
def test_the_log_check_finds_changed_totals_and_sums_them_again(world, tampering):
    world.configure(LIMITS)
    world.paid_refund(amount=6000)
    world.paid_refund(amount=3000)
    merge_approver_totals()
    as_superuser(tampering)
    assert "The totals of approvers' daily limits were changed" in check_log().message
    assert "events verified" in check_log().message
    with pytest.raises(Forbidden, match=r"\$10.00 of that is left"):
        world.approve(world.refund(amount=1001))
