"""Rows as earlier days would have left them, for pages that only read."""

import json
import random
from datetime import timedelta
from uuid import uuid4

from django.utils import timezone

from approvals.lifecycle.deciding.decisions import REJECT_REASONS
from approvals.models import Action, Event
from approvals.values.money import exponent_of


def action(at, state="succeeded", amount=1000, currency="USD", **more):
    """Unsaved, so that many can be inserted at once."""
    name = uuid4().hex
    columns = {"agent_id": "support-bot", "title": "Refund of a sample payment"}
    columns |= {"effect": "irreversible", **more}
    return Action(
        **dict.fromkeys(("id", "key_digest", "digest", "fingerprint", "target"), name),
        **dict.fromkeys(("created_at", "updated_at", "facts_at"), at),
        expires_at=at + timedelta(days=400),
        config_id=1,
        tool="refund_payment",
        connector="office",
        public_arguments={},
        approvals_needed=1,
        state=state,
        amount=amount,
        currency=currency,
        exponent=exponent_of(currency),
        **columns,
    )


def backlog(count, **columns):
    """Pending actions from an hour ago, oldest first."""
    start = timezone.now() - timedelta(hours=1)
    return Action.objects.bulk_create(
        action(start + timedelta(seconds=n), "pending", **columns) for n in range(count)
    )


def decision(at, who, type="approval_given", **detail):
    return Event(
        canonical=json.dumps({"detail": detail}),
        at=at,
        type=f"action.{type}",
        actor_kind="person",
        actor=who,
    )


def busy_month(world, count, days=30):
    """Three agents and three reviewers, of whom analyst2 approves everything at once."""
    chance = random.Random(count)
    agents = ["support-bot", *(world.add_agent(f"{name}-bot")[0].name for name in ("sales", "ops"))]
    states = {"succeeded": 70, "rejected": 12, "failed": 2, "expired": 4, "superseded": 3}
    now = timezone.now()
    actions, events = [], []
    for number in range(count):
        at = now - timedelta(days=days * chance.random() ** 1.2)
        odds = states | ({"pending": 60, "submitted": 15} if now - at < timedelta(days=2) else {})
        [state] = chance.choices(list(odds), list(odds.values()))
        more = {"agent_id": chance.choices(agents, [6, 3, 4 if state == "rejected" else 1])[0]}
        if state not in ("pending", "expired"):
            waited = timedelta(seconds=chance.lognormvariate(6.5, 2))
            more |= {"decided_by": world.senior, "decided_at": at + waited}
        if state == "rejected":
            more["reason_code"] = chance.choices(list(REJECT_REASONS), [9, 6, 4, 1, 5, 1, 2])[0]
        [currency] = chance.choices(["USD", "GBP", "EUR", "JPY"], [6, 3, 2, 1])
        actions.append(action(at, state, chance.randint(500, 40_000), currency, **more))

        who, pace = [("analyst", 45), ("analyst2", 3), ("senior", 110)][number % 3]
        moment = now - timedelta(seconds=pace * (number // 3 + chance.random() * 0.9))
        kinds = ["approval_given", "rejected", "superseded", "asked"]
        [kind] = chance.choices(kinds, [1, 0, 0, 0] if who == "analyst2" else [80, 13, 3, 4])
        warnings = ["possible_duplicate"] * (chance.random() < 0.04)
        events.append(decision(moment, who, kind, bulk=chance.random() < 0.05, warnings=warnings))
    Action.objects.bulk_create(actions, batch_size=500)
    Event.objects.bulk_create(events, batch_size=500)
