"""The run's providers: the fakes, with armed faults and a clock of their own."""

import json
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from random import Random

from console.demo.office.ledger import new_id
from console.demo.office.steps import Office
from tests.fakes.office import OfficeFake
from tests.fakes.stripe import StripeFake

# In seconds, as the connectors are configured.
TIMEOUT = 2
WINDOW = 20

# What the fakes call the faults that they already know.
_SCRIPTED = {
    "time out": "timeout",
    "pay and drop the line": "pay_then_drop",
    "pay and answer 500": "pay_then_500",
    "answer 429": "429",
    "answer 500": "500",
    "answer 500, then pay": "500_then_pay_late",
    "answer nonsense": "garbage",
    "leave it pending": "pending",
    "decline": "decline",
}
# Before the first look-up, around the resend, and after the window has closed.
_LATENESS = (0.5, 3, 8, WINDOW + 10)


class Unreliable:
    """Mixed into a fake. An armed fault meets the next request it applies to."""

    # Whether an action may reach it only once, whatever became of the first call.
    takes_one_call = False

    def __init__(self, injected, **options):
        self._request = threading.local()
        super().__init__(**options)
        self.injected = injected
        # Called with the step and the caller's port, before a request is served.
        self.on_request = lambda step, port: None
        self.writes, self.first_write_at, self.booked_at = [], {}, {}
        self.closing = threading.Event()
        self._armed = {"write": deque(), "read": deque()}
        self._unfinished = []

    @property
    def _late(self):
        """Where the fake puts a write that is to land later. Here each request has its own."""
        return self._request.late

    @_late.setter
    def _late(self, writes):
        self._request.late = writes

    def book(self, action_id):
        """Called just before the ledger gains this action's refund, or changes its status."""
        self.booked_at[action_id] = time.monotonic()

    def arm(self, fault):
        self._armed["read" if fault.kind == "fail a read" else "write"].append(fault)

    def disarm(self):
        for faults in self._armed.values():
            faults.clear()

    def finish_everything(self):
        self.closing.set()
        while self._unfinished:
            self._unfinished.pop().wait(60)

    def serve_as(self, handler, action_id, serve, *, faultless=False):
        request = self._request
        request.port, request.action_id = handler.client_address[1], action_id
        request.faultless, request.afterwards, request.late = faultless, None, []
        try:
            serve()
        finally:
            if request.afterwards:
                request.afterwards()

    def arrive(self, step):
        request = self._request
        if step == "execute":
            self.writes.append(request.action_id)
            self.first_write_at.setdefault(request.action_id, time.monotonic())
        self.on_request(step, request.port)
        with self._script:
            armed = self._armed["write" if step == "execute" else "read"]
            fault = armed.popleft() if armed and not request.faultless else None
        if fault is None:
            return None
        self.injected(fault.kind)
        random = Random(fault.seed)
        lateness = random.choice(_LATENESS)
        match fault.kind:
            case "fail a read":
                return random.choice(["500", "429", "timeout", "garbage"])
            case "time out, then pay":
                done = self._under_way()
                request.afterwards = done.set
                time.sleep(TIMEOUT)
                self.closing.wait(lateness)
                return None
            case "answer 500, then pay":
                writes = self._late
                request.afterwards = self._later(lateness, lambda: writes and writes[0]())
            case "leave it pending":
                action_id, status = request.action_id, random.choice(["succeeded", "failed"])
                request.afterwards = self._later(lateness, lambda: self._end(action_id, status))
        return _SCRIPTED[fault.kind]

    def _under_way(self):
        self._unfinished.append(done := threading.Event())
        return done

    def _later(self, seconds, job):
        done = self._under_way()

        def wait_and_do():
            self.closing.wait(seconds)
            job()
            done.set()

        return threading.Thread(target=wait_and_do, daemon=True).start

    def _end(self, action_id, status):
        for refund in self.refunds:
            if (refund["action_id"], refund["status"]) == (action_id, "submitted"):
                self.book(action_id)
                self.set_refund_status(refund["reference"], status)


class Stripe(Unreliable, StripeFake):
    """Its connector's window is 23 hours, so it forgets no key within a run."""

    def serve(self, handler, path, params):
        self.serve_as(
            handler,
            params.get("metadata[secondkey_action]"),
            lambda: StripeFake.serve(self, handler, path, params),
            # It would only replay its first answer, and the fault would be counted for nothing.
            faultless=handler.headers["Idempotency-Key"] in self._keys,
        )

    def _post(self, account, path, params, *more):
        self.book(params["metadata[secondkey_action]"])
        return super()._post(account, path, params, *more)


@dataclass
class _Key:
    first_seen: float = field(default_factory=time.monotonic)
    used: bool = False


class _TrustingOffice(Office):
    """Pays whatever it is asked to, even more than the payment, once for each key it holds."""

    def __init__(self, ledger, book):
        super().__init__(ledger)
        self._book = book

    def answer(self, tool, step, body):
        if step != "execute":
            return super().answer(tool, step, body)
        key, action_id, arguments = body["held_key"], body["action_id"], body["arguments"]
        with self.ledger.transaction():
            if not key.used:
                key.used = True
                self._book(action_id)
                reference = self.ledger.add(
                    "refunds",
                    new_id("rf"),
                    action_id=action_id,
                    payment=arguments["transaction_id"],
                    amount=arguments["amount"],
                    currency=arguments["currency"],
                    status="succeeded",
                )
                reply = json.dumps({"status": "succeeded", "reference": reference})
                self.ledger.rows(
                    "REPLACE INTO outcomes (id, reply) VALUES (?, ?)", action_id, reply
                )
            return 200, self.outcome_of(action_id)


class BackOffice(Unreliable, OfficeFake):
    """Forgets each key the moment it is `window` seconds old. With 0, it has no idempotency."""

    def __init__(self, injected, window):
        super().__init__(injected)
        self.window = window
        self._office = _TrustingOffice(self.ledger, self.book)
        self._keys = {}

    @property
    def keys_forgotten(self):
        return sum(map(self._is_forgotten, list(self._keys.values())))

    def serve(self, handler, tool, step, body):
        if step == "execute":
            # A write counts under the key as it stood on arrival, however late it finishes.
            body["held_key"] = self._hold(body["action_id"])
        self.serve_as(
            handler, body["action_id"], lambda: OfficeFake.serve(self, handler, tool, step, body)
        )

    def _hold(self, name):
        with self._script:
            if name not in self._keys or self._is_forgotten(self._keys[name]):
                self._keys[name] = _Key()
            return self._keys[name]

    def _is_forgotten(self, key):
        return time.monotonic() - key.first_seen >= self.window
