"""Holds the providers' ledgers against what the clients were told.

Secondkey's own tables are the accused: neither its count of approvals nor its idea of what an
action needs is taken on trust.
"""

from collections import Counter, defaultdict

from tests.faults.plan import TWO_APPROVALS_OVER

# Once a client has been told one of these, it is so for good.
_OVER = {"rejected", "cancelled", "superseded", "expired"}
_STUCK = {"pending", "approved", "executing"}
# With this many of a batch's rows in doubt, the rest stay in line.
HOLDS_A_BATCH_BACK = 8
_LEADS_TO = {"reject": "rejected", "amend": "superseded"}


def judge(evidence):
    """The breaches of each promise, as sentences."""
    court = _Court(evidence)
    return {
        "double effects": list(court.doubles()),
        "calls sent twice": [
            f"{action_id} reached its provider {count} times."
            for action_id, count in evidence.calls.items()
            if count > 1
        ],
        "effects without approval": list(court.unapproved()),
        "followers out of turn": list(court.out_of_turn()),
        "rows paid after a stop": list(court.paid_after_a_stop()),
        "lost actions": list(court.lost()),
        "contradicted states": list(court.contradictions()),
        "over-refunded payments": list(court.over_refunds()),
        "faults in the log": list(court.log_faults()),
        "server errors": ["a client got HTTP 500; the logs say why"] * evidence.server_errors,
    }


def _grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


class _Court:
    def __init__(self, evidence):
        self.evidence, self.told, self.actions = evidence, evidence.told, evidence.actions
        self.key_of = {action_id: key for key, action_id in self.told.accepted}
        self.refunds = _grouped((refund["action_id"], refund) for refund in evidence.refunds)
        self.paid = [refund for refund in evidence.refunds if refund["status"] != "failed"]
        self.decisions = _grouped((each.action_id, each) for each in self.told.decisions)
        self.requests_of = {id: self.told.requests.get(self._key(id)) for id in self.actions}
        # By (batch, number), each decision whose form named that row.
        self.row_decisions = _grouped(
            ((each.batch, number), each)
            for each in self.told.batch_decisions
            for number in each.rows
        )
        self.batch_totals = Counter()
        for key in set(self.key_of.values()):
            if (request := self.told.requests[key]).row:
                self.batch_totals[request.row[0]] += request.amount
        unknown = [
            request
            for id, request in self.requests_of.items()
            if request and self.actions[id]["state"] == "unknown"
        ]
        self.rows_in_doubt = Counter(request.row[0] for request in unknown if request.row)
        self.open_keys = {
            request.key
            for id, request in self.requests_of.items()
            if request and self.actions[id]["state"] in ("approved", "unknown", "submitted")
        }

    def doubles(self):
        """For one request, whichever of its actions or amendments made them."""
        made = _grouped(
            (self._key(refund["action_id"]) or refund["action_id"], refund["reference"])
            for refund in self.evidence.refunds
        )
        for key, references in made.items():
            if len(references) > 1:
                yield f"The request {key} made {len(references)} refunds: {', '.join(references)}."

    def unapproved(self):
        by_one_person = Counter()
        for action_id in self.evidence.calls.keys() - self.refunds.keys():
            if not self._approvers(action_id):
                yield f"{action_id} was sent with no approval."
        for refund in self.evidence.refunds:
            action_id = refund["action_id"]
            request = self.told.requests.get(self._key(action_id))
            if not request:
                yield f"{refund['reference']} is for {action_id}, which no agent was told of."
                continue
            if refund["payment"] != request.payment or not self._is_asked_for(refund, request):
                yield f"{refund['reference']} is not what was approved as {action_id}."
            given = len(self._approvers(action_id))
            needed = 2 if self._total_at_stake(request) > TWO_APPROVALS_OVER else 1
            if given < needed:
                yield f"{action_id} was sent with {given} of {needed} approvals."
            elif given == 1 and refund["status"] != "failed":
                by_one_person[refund["payment"], action_id] = refund["amount"]
        for payment, amounts in _grouped((p, a) for (p, _), a in by_one_person.items()).items():
            if sum(amounts) > TWO_APPROVALS_OVER:
                yield f"{payment} was split into {amounts}, each with one approval."

    def out_of_turn(self):
        """Even a call that paid nothing counts. A replacement stands for its original."""
        paid_at = {
            self._key(refund["action_id"]): self.evidence.booked_at[refund["action_id"]]
            for refund in self.paid
            if refund["status"] == "succeeded"
        }
        for action_id, sent_at in self.evidence.first_write_at.items():
            request = self.told.requests.get(self._key(action_id))
            if not request or not request.after:
                continue
            if request.after not in paid_at:
                yield f"{action_id} was sent, and {request.after} was never paid."
            elif (early := paid_at[request.after] - sent_at) > 0:
                yield f"{action_id} was sent {early:.2f} s before {request.after} was paid."

    def paid_after_a_stop(self):
        for batch, unsent in self.told.stopped.items():
            for action_id in unsent:
                if action_id in self.refunds:
                    yield f"{action_id} was unsent when {batch} had been stopped, and was paid."

    def lost(self):
        answered = {key for key, *_ in self.told.accepted + self.told.refused}
        for key in sorted(self.told.requests.keys() - answered):
            yield f"The row {key} was neither staged nor refused."
        for key, ids in _grouped({*self.told.accepted, *self.told.batches}).items():
            if len(ids) > 1:
                yield f"A retry of {key} made another: it has {', '.join(sorted(ids))}."
        for key, code, accepted_before in self.told.refused:
            if accepted_before:
                yield f"{key} was accepted, and its retry was refused as {code}."
        for action_id in sorted({id for id, _ in self.told.states} - self.actions.keys()):
            yield f"{action_id} was accepted, and is gone."
        for action_id, action in self.actions.items():
            if action["state"] in _STUCK and not self._has_cause_to_wait(action_id):
                yield f"{action_id} is still {action['state']}."
        promised = {(id, state) for id, state in self.told.states if state in _OVER} | {
            (each.action_id, _LEADS_TO[each.kind])
            for each in self.told.decisions
            if each.answer == "taken" and each.kind in _LEADS_TO
        }
        for action_id, state in sorted(promised):
            if (now := self.actions.get(action_id, {}).get("state", state)) != state:
                yield f"{action_id} was said to be {state}, and is {now}."

    def contradictions(self):
        """At the end, and wherever an agent was told on the way that it was paid or was not."""
        final = {(action_id, action["state"]) for action_id, action in self.actions.items()}
        heard = {pair for pair in self.told.states if pair[1] in ("succeeded", "failed", *_OVER)}
        for action_id, state in sorted(final | heard):
            statuses = {refund["status"] for refund in self.refunds.get(action_id, ())}
            if state in ("succeeded", "submitted"):
                agrees = state in statuses
            elif state == "failed":
                agrees = statuses <= {"failed"}
            else:
                agrees = state in ("unknown", "executing") or not statuses
            if not agrees:
                theirs = " and ".join(sorted(statuses)) or "no such refund"
                yield f"{action_id} is {state}, and the provider says: {theirs}."

    def over_refunds(self):
        for payment, amounts in _grouped((r["payment"], r["amount"]) for r in self.paid).items():
            if sum(amounts) > (paid := self.evidence.payments[payment]):
                yield f"{payment} of {paid} has refunds of {sum(amounts)}."

    def log_faults(self):
        if self.evidence.log_problem:
            yield self.evidence.log_problem
        recorded = {(action_id, type) for action_id, type, _ in self.evidence.events}
        expected = {(action_id, "action.staged") for action_id in self.actions}
        expected |= {(action_id, "action.sent") for action_id in self.evidence.first_write_at}
        expected |= {
            (action_id, f"action.{action['state']}")
            for action_id, action in self.actions.items()
            if action["state"] != "pending"
        }
        expected |= {
            (action_id, "action.approval_given")
            for action_id in self.refunds.keys() & self.actions.keys()
        }
        for action_id, type in sorted(expected - recorded):
            yield f"{action_id} has no {type} event."
        for each in self.told.decisions:
            event = (each.action_id, "action.approval_given", each.reviewer)
            if (each.kind, each.answer) == (
                "approve",
                "taken",
            ) and event not in self.evidence.events:
                yield f"The approval of {each.action_id} by {each.reviewer} has no event."

    def _key(self, action_id):
        while original := self.actions.get(action_id, {}).get("amends"):
            action_id = original
        return self.key_of.get(action_id)

    def _standing(self, action_id, kind):
        """An unanswered decision may have been taken, so it counts."""
        decisions = self.decisions.get(action_id, [])
        # A batch's decision covers the row as it was shown, and never a reviewer's replacement.
        if request := self.told.requests.get(self.key_of.get(action_id)):
            decisions = decisions + self.row_decisions.get(request.row, [])
        return [each for each in decisions if each.kind == kind and each.answer != "refused"]

    def _approvers(self, action_id):
        sent_at = self.evidence.first_write_at[action_id]
        return {e.reviewer for e in self._standing(action_id, "approve") if e.sent_at < sent_at}

    def _total_at_stake(self, request):
        """A clean row is judged by its batch's total, and one that was set apart by itself."""
        if request.row in self.row_decisions:
            return self.batch_totals[request.row[0]]
        return request.amount

    def _has_cause_to_wait(self, action_id):
        """If what it waits behind has no cause itself, that one is reported."""
        request = self.requests_of[action_id]
        if not request or self.actions[action_id]["state"] != "approved":
            return False
        if request.row:
            return self.rows_in_doubt[request.row[0]] >= HOLDS_A_BATCH_BACK
        return request.after in self.open_keys

    def _is_asked_for(self, refund, request):
        if original := self.actions.get(refund["action_id"], {}).get("amends"):
            return refund["amount"] in {each.amount for each in self._standing(original, "amend")}
        return refund["amount"] == request.amount
