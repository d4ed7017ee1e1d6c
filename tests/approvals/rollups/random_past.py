"""Seeded rows of every kind that roll-ups count, and lawful changes to them at any later time."""

import random
from datetime import timedelta

from approvals.models import Action, Customer, Event
from approvals.values.states import DONE, MOVES, UNSENT, State
from tests.console.oversight import past

QUEUES = ("", "", "Refunds", "Fraud")
CUSTOMERS = (None, *(f"cus_{number}" for number in range(12)))
RESULTS = ("passed", "failed", "not_checkable")


class RandomPast:
    def __init__(self, world, seed, moments):
        """Rows gather around `moments`, some to the microsecond."""
        self.world, self.chance, self.moments = world, random.Random(seed), moments
        self.agents = ["support-bot", world.add_agent("sales-bot")[0].name]
        self.ids = []
        Customer.objects.bulk_create(Customer(id=id) for id in CUSTOMERS if id)

    def moment(self):
        reach = self.chance.choice([0, 1e-6, 60, 2000, 90_000, 900_000])
        away = timedelta(seconds=self.chance.uniform(-reach, reach))
        return self.chance.choice(self.moments) + away

    def go_on(self, new, changed):
        states = [state for state in State if state != State.SUPERSEDED]
        states += [State.PENDING, State.SUCCEEDED] * 4
        actions = [self._action(self.moment(), self.chance.choice(states)) for _ in range(new)]
        self.ids += [action.id for action in Action.objects.bulk_create(actions)]
        chosen = self.chance.sample(self.ids, changed)
        found = Action.objects.in_bulk(chosen)
        for id in chosen:
            self._change(found[id])
        Event.objects.bulk_create(self._decision() for _ in range(new))

    def _action(self, at, state, **more):
        pick = self.chance.choice
        amount = pick([None, 0, 2**62, *self.chance.sample(range(1, 9000), 20)])
        more = {
            "amount": amount,
            "currency": pick(["USD", "USD", "JPY"]),
            "agent_id": pick(self.agents),
            "customer_id": pick(CUSTOMERS),
            "incoming": self.chance.random() < 0.2,
            "effect": pick(["irreversible", "reversible"]),
            "staged_by": pick([None] * 9 + [self.world.senior]),
            **self._assessment(),
            **self._standing(at, state),
        } | more
        action = past.action(at, **more)
        action.tool = pick(["refund_payment", "refund_payment", "accept_chargeback"])
        action.approvals_needed = int(action.irreversible or self.chance.random() < 0.5)
        return action

    def _assessment(self):
        names = self.chance.sample(["Large", "Flown"], self.chance.randrange(3))
        checks = [{"name": name, "result": self.chance.choice(RESULTS)} for name in names]
        return {"queue": self.chance.choice(QUEUES), "checks": checks}

    def _standing(self, at, state):
        pick = self.chance.choice
        waited = pick([59.9999, 60, 3600, 86_400, *[self.chance.lognormvariate(6.5, 3)] * 12])
        decided = self.chance.random() < 0.8
        return {
            "state": state,
            "finished_at": self.moment() if state in DONE else None,
            "decided_by": self.world.senior if decided else None,
            "decided_at": at + timedelta(seconds=waited) if decided else None,
            "reason_code": pick(["duplicate", "other", ""]) if state == State.REJECTED else "",
            "error": pick([None, {"code": "stopped"}, {"code": "other"}]),
        }

    def _change(self, action):
        row = Action.objects.filter(id=action.id)
        moves = MOVES[action.state] - ({State.EXECUTING} if action.approvals_needed else set())
        if action.state in UNSENT and self.chance.random() < 0.3:
            row.update(**self._assessment())
        elif moves:
            amended = State.SUPERSEDED in moves and self.chance.random() < 0.5
            state = State.SUPERSEDED if amended else self.chance.choice(sorted(moves))
            row.update(**self._standing(action.created_at, state))
            if state == State.SUPERSEDED:
                same = {"currency": action.currency, "agent_id": action.agent_id}
                amendment = self._action(
                    self.moment(), State.PENDING, amends=action, staged_by=self.world.senior, **same
                )
                amendment.save(force_insert=True)
                self.ids += [amendment.id]

    def _decision(self):
        pick = self.chance.choice
        event = past.decision(
            self.moment(),
            pick(["analyst", "senior"]),
            pick(["approval_given"] * 4 + ["rejected", "superseded", "asked"]),
            bulk=self.chance.random() < 0.1,
            warnings=pick([[], [], ["open_dispute"]]),
        )
        event.action_id = pick(self.ids)
        return event
