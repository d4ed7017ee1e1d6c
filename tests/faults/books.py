"""Evidence made up for the tests of the judge."""

from tests.faults.evidence import Decision, Evidence, Testimony
from tests.faults.judge import judge
from tests.faults.plan import Request


class Books(Evidence):
    """One payment of 2,000.00, with refunds that went as they should."""

    def __init__(self):
        super().__init__(Testimony(), {"txn_1": 200_000}, [], {}, {}, set(), None)

    def pay(self, id, amount, *approvers, amends=None, at=2, **ties):
        if not amends:
            self.told.requests[id] = Request(id, "txn_1", amount, 1, False, (), (), **ties)
            self.told.accepted.append((id, id))
        self.told.states.append((id, "pending"))
        self.told.decisions += [Decision(id, name, "approve", sent_at=1) for name in approvers]
        self.first_write_at[id] = self.booked_at[id] = at
        self.actions[id] = {"state": "succeeded", "amends": amends}
        refund = {"reference": f"rf_{id}", "action_id": id, "payment": "txn_1"}
        self.refunds.append({**refund, "amount": amount, "status": "succeeded"})
        self.events |= {(id, "action.approval_given", name) for name in approvers}
        self.events |= {(id, f"action.{type}", "") for type in ("staged", "sent", "succeeded")}

    def unpay(self, id, state):
        """It never reached its provider."""
        self.refunds = [refund for refund in self.refunds if refund["action_id"] != id]
        del self.first_write_at[id], self.booked_at[id]
        self.end_as(id, state)

    def end_as(self, id, state):
        self.actions[id]["state"] = state
        self.events.add((id, f"action.{state}", ""))

    def decide_instead(self, **changes):
        self.told.decisions[-1] = self.told.decisions[-1]._replace(**changes)
        decision = self.told.decisions[-1]
        self.events.add((decision.action_id, "action.approval_given", decision.reviewer))

    @property
    def breached(self):
        return [promise for promise, found in judge(self).items() if found]
