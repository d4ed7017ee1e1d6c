"""Teams and cover where they meet notifications, batches and the search for work."""

import random

from django.utils import timezone

from approvals.config.active import active
from approvals.config.lint import lint
from approvals.models import Action, Approval, User
from approvals.models.outbox import Delivery
from approvals.outbox.delivery import deliver_due
from approvals.policy.approvable import approvable_by
from approvals.policy.authority import Panel
from tests.approvals.batches.sending import approved, checked, refund_item, states_of
from tests.approvals.teams.staffing import BOTH_TEAMS, FRAUD_QUEUE, away, member, refusal
from tests.console.oversight import past

EVERYONE = '[notifications.everyone]\nurl_env = "OFFICE_SECRET"\n'
RISK = '[notifications.risk]\nurl_env = "OFFICE_SECRET"\nqueues = ["Fraud desk"]\n'


def told(**about):
    return list(Delivery.objects.filter(**about).values_list("receiver", flat=True))


def test_only_a_channel_that_names_a_confined_queue_hears_of_it(world):
    world.configure(FRAUD_QUEUE + EVERYONE + RISK)

    assert told(action=world.refund()) == ["notification:everyone"]
    assert told(action=world.refund(amount=8000)) == ["notification:risk"]
    assert told(batch=checked(world, [refund_item(world, amount=8000)])) == ["notification:risk"]


def test_a_message_that_waited_is_dropped_once_its_queue_is_confined(world):
    world.configure(FRAUD_QUEUE.partition("[queues")[0] + EVERYONE)
    world.refund(amount=8000)

    world.configure(FRAUD_QUEUE + EVERYONE)
    deliver_due()

    assert Delivery.objects.get().state == Delivery.State.DROPPED
    assert any("no channel hears of it" in warning for warning in lint(active()))


def test_a_batch_needs_its_teams_and_takes_a_deputy(world):
    world.configure(BOTH_TEAMS)
    sam, sue = member(world, "sam", "support"), member(world, "sue", "support")
    fay = member(world, "fay", "finance")
    away(fay, world.analyst)
    batch = approved(checked(world, [refund_item(world) for _ in range(3)]), sam)

    assert refusal(approved, batch, sue).code == "team_required"
    assert states_of(approved(batch, world.analyst)) == ["approved"] * 3
    assert Approval.objects.filter(person=world.analyst, on_behalf_of=fay).count() == 3


def test_next_finds_exactly_what_the_panel_would_allow(world):
    world.configure(FRAUD_QUEUE)
    people = [
        member(world, "sam", "support", limits={"per_action": {"USD": 3000}}),
        member(world, "fay", "finance", "risk", role="senior", limits={"per_day": {"USD": 90000}}),
        member(world, "bo", "support", "finance"),
        world.analyst,
    ]
    for absent, deputy in ((1, 0), (0, 3), (2, 3)):
        away(people[absent], people[deputy])
    chance, now, actions, approvals = random.Random(1), timezone.now(), [], []
    for _ in range(200):
        teams = chance.sample(["finance", "risk", "support"], chance.randrange(4))
        action = past.action(now, "pending", chance.choice([900, 2000, 5000]), "USD")
        action.agent_id, action.target = "support-bot", chance.choice(["txn_1", action.id])
        action.required_teams, action.queue = teams, chance.choice(["", "", "Fraud desk"])
        action.approvals_needed = max(2, len(teams) + chance.randrange(2))
        action.required_roles = chance.choice([[], [], ["senior"]])
        action.requested_by = chance.choice([*people, *[None] * 12])
        actions.append(action)
        if chance.random() < 0.5:
            giver, absent = chance.sample([*people, None, None], 2)
            giver, absent = (giver, absent) if giver else (world.analyst2, absent)
            seat = {"person": giver, "on_behalf_of": absent, "teams": (absent or giver).teams}
            approvals.append(Approval(action=action, given_at=now, **seat))
    Action.objects.bulk_create(actions)
    Approval.objects.bulk_create(approvals)

    reasons = set()
    for person in User.objects.all():
        panel = Panel([person], actions, active())
        refusals = {action: panel.why_not(person, action) for action in actions}
        reasons |= {why and why.code for why in refusals.values()}
        found = Action.objects.filter(approvable_by(person, active()))
        assert set(found) == {action for action, why in refusals.items() if not why}
    assert reasons >= {None, "team_required", "outside_queue", "over_limit", "already_approved"}
