"""Works one batch: the agent sends it by API, and reviewers decide it on its page."""

import base64
import math
import time
import zlib
from functools import partial
from itertools import accumulate

from tests.faults.clients import form_with
from tests.faults.desk import together
from tests.faults.evidence import BatchDecision

# After these it goes on, and the judge names whatever was left undone.
_SECONDS_TO_CHECK, _SECONDS_TO_START_SENDING = 300, 20


def rows_named(form):
    """The form holds the gaps between their numbers, compressed."""
    gaps = zlib.decompress(base64.urlsafe_b64decode(form.hidden["rows"]))
    return tuple(accumulate(map(int, gaps.split(b","))))


class BatchDesk:
    def __init__(self, desk, batch, provider):
        self.desk, self.batch, self.provider = desk, batch, provider
        self.agent, self.told = desk.agent, desk.told
        self.id = None
        self._decided_at = math.inf
        # The rows that a page has offered for one decision, and who has given it.
        self._clean, self._decided = set(), set()

    def work(self):
        batch = self.batch
        self._send()
        if batch.stopped == "while checking":
            self._stop(self._ready_to_stop())
        self._wait_until_checked()
        actions = self._read_rows()
        moves = self._ready_race()
        clean = {each: action for each, action in actions.items() if each.row[1] in self._clean}
        # A clean row can be rejected, changed or cancelled by itself while its batch is decided.
        moves += [
            partial(self.desk.decide, request, action)
            for request, action in clean.items()
            if not {"reject", "amend", "cancel"}.isdisjoint(request.race)
        ][:2]
        jobs = [partial(self._decide, moves)]
        if batch.stopped == "while deciding":
            jobs.append(partial(self._stop, self._ready_to_stop()))
        elif batch.stopped == "while sending":
            ids = [action["id"] for action in clean.values()]
            jobs.append(partial(self._stop_once_sending, ids, self._ready_to_stop()))
        together(jobs)
        for request, action in actions.items():
            # Last, so that a decision that reached beyond its rows has had time to pay them.
            if request not in clean and action["state"] == "pending":
                self.desk.decide(request, action)
            if request.asks_again:
                self.desk.stage(request, again=True)

    def _send(self):
        batch = self.batch
        self.told.requests.update({request.key: request for request in batch.requests})
        send = partial(self.agent.refund_all, batch.key, batch.requests)
        for reply in together([send] * batch.copies):
            assert reply.status in (200, 202), f"{batch.key} was refused: {reply.text}"
            self.id = reply.json()["id"]
            self.told.batches.append((batch.key, self.id))

    def _wait_until_checked(self):
        deadline, pause = time.monotonic() + _SECONDS_TO_CHECK, 0.5
        while time.monotonic() < deadline:
            time.sleep(pause)
            if self.agent.batch(self.id)["checked"]:
                return
            pause = min(pause * 1.3, 2)

    def _read_rows(self):
        """The action of each request that has one."""
        actions = {}
        for request, row in zip(self.batch.requests, self.agent.rows(self.id), strict=True):
            if action := row["action"]:
                actions[request] = action
                self.told.accepted.append((request.key, action["id"]))
                self.told.states.append((action["id"], action["state"]))
            elif row["error"]:
                self.told.refused.append((request.key, row["error"]["code"], False))
        return actions

    def _ready_race(self):
        """Everyone has the page open before anyone acts."""
        moves = []
        for kind, name in zip(self.batch.race, self.batch.reviewers, strict=False):
            moves.append(moves[-1] if kind == "click again" else self._ready(kind, name))
        return [move for move in moves if move]

    def _decide(self, race):
        try:
            together(race)
            self._approve_until_decided()
        finally:
            self._decided_at = time.monotonic()

    def _approve_until_decided(self):
        for name in self.batch.reviewers * 2:
            if name in self._decided:
                continue
            if not (move := self._ready("approve", name)):
                return
            move()

    def _ready(self, kind, name):
        """The click, or None if the page does not offer it."""
        if not (form := self._form(kind, name)):
            return None
        decision = BatchDecision(self.batch.key, name, kind, rows_named(form))
        self._clean.update(decision.rows)
        return partial(self._submit, decision, form)

    def _form(self, kind, name):
        page = self.desk.reviewers[name].open(f"/batches/{self.id}/").text
        return form_with(f'name="decision" value="{kind}"', page)

    def _submit(self, decision, form):
        typed = {"decision": decision.kind, "reason": "Checked against the outage."}
        decision = decision._replace(**self.desk.post(decision.reviewer, form, typed))
        self.told.batch_decisions.append(decision)
        if decision.answer == "taken":
            self._decided.add(decision.reviewer)

    def _ready_to_stop(self):
        """The last click, so that it comes at the moment meant."""
        if self.batch.stopped_by_agent:
            return partial(self.agent.stop, self.id)
        name = self.batch.reviewers[-1]
        form = self._form("stop", name)
        return form and partial(self.desk.post, name, form, {"decision": "stop"})

    def _stop_once_sending(self, ids, click):
        """It watches the provider's own record, which costs Secondkey nothing."""
        while time.monotonic() < self._decided_at + _SECONDS_TO_START_SENDING:
            if sum(id in self.provider.first_write_at for id in ids) >= len(ids) / 4:
                break
            time.sleep(0.02)
        self._stop(click)

    def _stop(self, click):
        if click:
            click()
        # The click may have been lost, or have come when every row had ended.
        if self.agent.batch(self.id)["stopped"]:
            self.told.stopped[self.batch.key] = [
                action["id"]
                for action in self._read_rows().values()
                if action["state"] in ("pending", "approved", "cancelled")
            ]
