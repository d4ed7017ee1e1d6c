"""Works one case after another as an agent and its reviewers would, and notes all they are told."""

import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice

from tests.faults.clients import form_with
from tests.faults.evidence import Decision, Testimony
from tests.faults.upstreams import terms

_MAX_ROUNDS = 40


def together(jobs):
    if len(jobs) < 2:
        return [job() for job in jobs]
    with ThreadPoolExecutor(len(jobs)) as pool:
        return list(pool.map(lambda job: job(), jobs))


class Desk:
    def __init__(self, agent, reviewers):
        self.agent, self.reviewers = agent, reviewers
        self.told = Testimony()

    def work(self, case):
        together([partial(self._see_through, request) for request in case.requests])

    def work_chain(self, chain):
        """All are staged before any is decided, so a follower is often approved first."""
        staged, after = {}, None
        for (request,) in (case.requests for case in chain.cases):
            if not (actions := self._stage_copies(request, after)):
                break
            staged[request.key] = partial(self._decide_and_ask_again, request, actions, after)
            after = actions[0]["id"]
        for key in chain.order:
            if key in staged:
                staged[key]()

    def approve_until_decided(self, action_id, names):
        """One reviewer after another, following the action through its amendments."""
        for name in islice(cycle(names), _MAX_ROUNDS):
            action = self._heard(self.agent.status(action_id))
            while action and action["superseded_by"]:
                action = self._heard(self.agent.status(action["superseded_by"]))
            if not action or action["state"] != "pending":
                return
            action_id = action["id"]
            if move := self._ready("approve", name, action):
                move()

    def stage(self, request, after=None, again=False):
        reply = self.agent.refund(request.key, request.payment, request.amount, after=after)
        if action := self._heard(reply):
            self.told.accepted.append((request.key, action["id"]))
        else:
            self.told.refused.append((request.key, reply.json()["code"], again))
        return action

    def decide(self, request, action):
        self._race(request, action)
        self.approve_until_decided(action["id"], request.reviewers[1:] + request.reviewers[:1])

    def post(self, name, form, typed):
        """When it was sent, and what came of it."""
        sent_at = time.monotonic()
        reply = self.reviewers[name].submit(form, **typed)
        if reply is None:
            answer = "unanswered"
        elif reply.status == 302 and "/accounts/" not in reply.headers["Location"]:
            answer = "taken"
        else:
            answer = "refused"
        return {"sent_at": sent_at, "answer": answer}

    def _see_through(self, request):
        self._decide_and_ask_again(request, self._stage_copies(request))

    def _stage_copies(self, request, after=None):
        self.told.requests[request.key] = request
        staged = together([partial(self.stage, request, after)] * request.copies)
        return list({action["id"]: action for action in staged if action}.values())

    def _decide_and_ask_again(self, request, actions, after=None):
        for action in actions:
            self.decide(request, action)
        if request.asks_again and actions:
            self.stage(request, after, again=True)

    def _race(self, request, action):
        """Everyone has the page open before anyone acts."""
        moves = []
        for kind, name in zip(request.race, request.reviewers, strict=False):
            moves.append(moves[-1] if kind == "click again" else self._ready(kind, name, action))
        together([move for move in moves if move])

    def _ready(self, kind, name, action):
        """The last click of a move, or None if the page does not offer it."""
        if kind == "cancel":
            return lambda: self._heard(self.agent.cancel(action["id"]))
        reviewer = self.reviewers[name]
        page = reviewer.open(f"/actions/{action['id']}/").text
        if kind == "amend":
            return self._ready_to_amend(reviewer, action, page)
        form = form_with(f'name="decision" value="{kind}"', page)
        typed = {"decision": kind, "reason": "Checked against the ticket."}
        return form and partial(self._submit, Decision(action["id"], name, kind), form, typed)

    def _ready_to_amend(self, reviewer, action, page):
        # Each reviewer has an amount of their own, so the judge can tell whose amendment won.
        lower = terms(action).amount // 2 - list(self.reviewers).index(reviewer.name)
        typed = f"{lower // 100}.{lower % 100:02}"
        form = form_with('name="lower_amount"', page)
        read_back = form and reviewer.submit(form, lower_amount=typed, why_lower="Half was used.")
        form = read_back and form_with('name="read_back"', read_back.text)
        decision = Decision(action["id"], reviewer.name, "amend", amount=lower)
        return form and partial(self._submit, decision, form, {})

    def _submit(self, decision, form, typed):
        self.told.decisions.append(decision._replace(**self.post(decision.reviewer, form, typed)))

    def _heard(self, reply):
        if reply.status not in (200, 201):
            return None
        action = reply.json()
        self.told.states.append((action["id"], action["state"]))
        return action
