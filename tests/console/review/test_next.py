"""Asking for the next action, however long the queue is."""

import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.config.active import active
from approvals.lifecycle.deciding import teamwork
from approvals.models import Action, Approval, User
from approvals.policy.approvable import approvable_by
from approvals.policy.authority import Panel
from tests.console.oversight import past
from tests.console.oversight.past import backlog
from tests.console.review.reading import text_of, url

LIMITS = """
[approver_limits.analyst]
per_action = { USD = "50.00", JPY = "5000" }
per_day = { USD = "120.00", JPY = "90000" }
"""


def claimed_by(person, minutes=5):
    return {"assignee": person, "assigned_until": timezone.now() + timedelta(minutes=minutes)}


@pytest.mark.parametrize("obstacle", ["senior", "limit", "owner", "claim"])
def test_the_next_action_is_found_behind_any_number_of_others(world, analyst, obstacle):
    def ask_for_next():
        with CaptureQueriesContext(connection) as queries:
            assert analyst.get("/next/").url == url(small)
        return len(queries)

    world.configure(LIMITS)
    small = world.refund(amount=100)
    ask_for_next()
    few = ask_for_next()
    columns = {
        "senior": {"required_roles": ["senior"]},
        "limit": {"amount": 5001},
        "owner": {"owner": world.analyst},
        "claim": claimed_by(world.analyst2),
    }
    first, *_ = backlog(250, **columns[obstacle])
    assert ask_for_next() == few
    assert analyst.get(url(first, "next/")).url == url(small)
    world.reject(small)
    assert "claimed, or needs someone else" in text_of(analyst.get("/next/", follow=True))


def test_skipping_in_another_tab_passes_any_number_of_claims(world, analyst):
    first, *_ = backlog(250, attention="escalated", **claimed_by(world.senior))
    free = world.refund()
    Action.objects.filter(pk=free.pk).update(attention="escalated")
    assert analyst.get(url(first, "next/?view=attention")).url == url(free, "?view=attention")


def test_the_filters_agree_with_the_panel_and_with_claims(world):
    world.configure(LIMITS)
    world.add_agent("their-bot", by=world.admin)[0].keys.update(issued_by=world.analyst)
    people = [world.analyst, world.analyst2, world.senior, world.compliance]
    pick, now = random.Random(1).choice, timezone.now()
    undone, *_ = backlog(1)
    actions = []
    for _ in range(300):
        action = past.action(
            now,
            pick(["pending"] * 4 + ["approved", "succeeded", "rejected"]),
            *pick([(None, "USD"), (900, "USD"), (5000, "USD"), (2000, "JPY"), (10, "EUR")]),
            agent_id=pick(["support-bot"] * 3 + ["their-bot"]),
            owner=pick([None] * 8 + people),
            required_roles=pick([[], [], ["analyst"], ["senior"]]),
            **pick([{}, {}, {"undo_of": undone, "staged_by": pick(people)}]),
            **pick([{}, claimed_by(pick(people), pick([-5, 5]))]),
        )
        action.target = pick(["", "txn_1", "txn_2", action.id])
        actions.append(action)
    Action.objects.bulk_create(actions)
    Approval.objects.bulk_create(
        Approval(
            action=action,
            person=pick(people[:3]),
            given_at=now - timedelta(hours=pick([1, 30])),
            voided_at=pick([None, None, None, now]),
        )
        for action in actions[:80]
    )

    actions, reasons = list(Action.objects.select_related("assignee")), set()
    for person in User.objects.all():
        panel = Panel([person], actions, active())
        refusals = {a: panel.why_not(person, a) for a in actions if a.state == "pending"}
        reasons |= {refusal and refusal.code for refusal in refusals.values()}
        found = Action.objects.filter(approvable_by(person, active()))
        assert set(found) == {action for action, refusal in refusals.items() if not refusal}
        free = {action for action in actions if teamwork.holder(action) in (None, person)}
        assert set(Action.objects.filter(teamwork.free_for(person))) == free
    assert reasons == {
        *(None, "cannot_decide", "already_approved", "own_agent", "own_request"),
        *("role_required", "over_limit", "over_daily_limit"),
    }
