"""Everything that the seed decides: the refunds, who races over each, and the faults between."""

from dataclasses import dataclass, replace
from itertools import count
from random import Random

# A provider's name, and how its payments' ids start.
PROVIDERS = {
    "stripe": "ch_",
    "office": "txn_",
    "keyless": "old_",
    "mcp": "ord_",
    "openapi": "sale_",
}
# The faults that a provider has no way to show.
CANNOT = {"mcp": {"leave it pending"}}
# In cents. Above it, the configuration asks for two approvers.
TWO_APPROVALS_OVER = 50_000
REVIEWERS = ("first", "second", "third", "fourth")

# The moves made at the same moment on a new action, and how often. Whatever still waits
# afterwards is approved by one reviewer after another.
RACES = {
    ("approve",): 66,
    ("approve", "approve"): 8,
    ("approve", "click again"): 4,
    ("approve", "reject"): 6,
    ("approve", "cancel"): 6,
    ("approve", "amend"): 4,
    ("amend",): 2,
    ("amend", "amend"): 1,
    ("reject",): 2,
    ("approve", "approve", "reject", "cancel"): 1,
}

# The same for the clean rows of a batch, and the moment at which it is stopped.
BATCH_FATES = {
    (("approve",), "while sending"): 20,
    (("approve", "approve"), None): 15,
    (("approve",), None): 30,
    (("approve", "click again"), None): 8,
    (("approve", "reject"), None): 8,
    (("reject",), None): 4,
    (("approve", "approve"), "while deciding"): 10,
    ((), "while checking"): 5,
}
# A run starts with this many plain cases. From then on, one step in so many is a chain or a batch.
_PLAIN_AT_FIRST, _CHAIN_EVERY, _BATCH_EVERY = 24, 15, 40
# More than a worker applies a decision to in one step.
_MOST_PAYMENTS_IN_A_BATCH = 32

# Each kind of fault, and its share of a long run.
PROCESS_FAULTS = {
    "kill a worker": 4,
    "freeze a worker": 1.5,
    "kill a web server": 2,
    "freeze a web server": 0.5,
    "kill a scheduler": 1,
    "kill the background worker": 1,
    "restart Redis": 1.5,
    "empty Redis": 2.5,
    "restart PostgreSQL": 1,
}
PROVIDER_FAULTS = {
    "time out": 7,
    "time out, then pay": 7,
    "pay and drop the line": 12,
    "pay and answer 500": 8,
    "answer 429": 10,
    "answer 500": 7,
    "answer 500, then pay": 12,
    "answer nonsense": 3,
    "leave it pending": 7,
    "decline": 3,
    "fail a read": 10,
}
FAULTS = PROCESS_FAULTS | PROVIDER_FAULTS


@dataclass(frozen=True)
class Request:
    key: str
    payment: str
    amount: int
    # How many copies of it the agent sends at once, and whether it asks again afterwards.
    copies: int
    asks_again: bool
    race: tuple[str, ...]
    reviewers: tuple[str, ...]
    # The key of the request that must succeed first.
    after: str | None = None
    # Its batch's key, and its number there.
    row: tuple[str, int] | None = None


@dataclass(frozen=True)
class Case:
    """One payment, and the refunds that are asked for on it at the same moment."""

    provider: str
    payment: str
    paid: int
    requests: tuple[Request, ...]

    @property
    def customer(self):
        return f"cus_{self.payment.rpartition('_')[2]}"

    @property
    def cases(self):
        return (self,)

    @property
    def sure_actions(self):
        fits = sum(request.amount for request in self.requests) <= self.paid
        return len(self.requests) if fits else 1


@dataclass(frozen=True)
class Chain:
    """Refunds at any providers, each `after` the one before."""

    cases: tuple[Case, ...]
    # Their keys, in the order they are decided.
    order: tuple[str, ...]

    @property
    def sure_actions(self):
        return len(self.cases)


@dataclass(frozen=True)
class Batch:
    """Refunds at one provider, asked for in one request."""

    key: str
    cases: tuple[Case, ...]
    copies: int
    race: tuple[str, ...]
    reviewers: tuple[str, ...]
    stopped: str | None
    stopped_by_agent: bool

    @property
    def requests(self):
        return [request for case in self.cases for request in case.requests]

    @property
    def sure_actions(self):
        if self.stopped == "while checking":
            return 0
        return sum(case.sure_actions for case in self.cases)


@dataclass(frozen=True)
class Fault:
    kind: str
    provider: str
    # For the fault's own choices, which must not depend on the order that threads run in.
    seed: int


def plan(seed, actions, faults, kinds=tuple(FAULTS)):
    """Cases, chains, batches and faults, in the order they start."""
    random, numbers, fates = Random(seed), count(1), _batch_fates(Random(seed))
    cases, sure = [], 0
    while sure < actions:
        place = len(cases) - _PLAIN_AT_FIRST
        if place >= 0 and place % _BATCH_EVERY == 1:
            most = max(4, min(_MOST_PAYMENTS_IN_A_BATCH, actions // 15))
            cases.append(_batch(numbers, random, random.randint(max(4, most // 4), most), fates))
        elif place >= 0 and place % _CHAIN_EVERY == 0:
            cases.append(_chain(numbers, random))
        else:
            cases.append(_case(next(numbers), random))
        sure += cases[-1].sure_actions
    placed = list(enumerate(cases))
    for number, fault in enumerate(_faults(faults, kinds, random)):
        # The last cases bring no faults, so that every armed one meets a request.
        placed.append(((number + 0.5) / faults * len(cases) * 0.9, fault))
    return [step for _, step in sorted(placed, key=lambda pair: pair[0])]


def _case(number, random, provider=None):
    provider = provider or random.choice(list(PROVIDERS))
    payment = f"{PROVIDERS[provider]}{number:06}"
    small, large = random.randrange(500, 20_000), random.randrange(50_001, 90_000)
    half = random.randrange(26_000, 45_000)
    # A payment usually has room for its refund several times, so that no provider hides a double.
    shapes = [
        (72, small * 4, [small]),
        (12, large * 4, [large]),
        (5, small * 2, [small, small // 2, small // 3]),
        (4, half * 6, [half, half + 100]),  # split, to get under the threshold
        (7, small, [small, small - 1, small - 2]),  # only one of them fits
    ]
    ((_, paid, amounts),) = random.choices(shapes, [shape[0] for shape in shapes])
    requests = tuple(
        Request(
            key=f"{payment}/{place}",
            payment=payment,
            amount=amount,
            copies=random.choices([1, 2, 3], [90, 8, 2])[0],
            asks_again=random.random() < 0.1,
            race=random.choices(list(RACES), list(RACES.values()))[0],
            reviewers=tuple(random.sample(REVIEWERS, len(REVIEWERS))),
        )
        for place, amount in enumerate(amounts)
    )
    return Case(provider, payment, paid, requests)


def _chain(numbers, random):
    cases, after = [], None
    for _ in range(random.randint(2, 5)):
        case = _case(next(numbers), random)
        cases.append(replace(case, requests=(replace(case.requests[0], after=after),)))
        after = case.requests[0].key
    keys = [case.requests[0].key for case in cases]
    return Chain(tuple(cases), tuple(random.sample(keys, len(keys))))


def _batch_fates(random):
    """Each once, so that a short run stops one batch and finishes another, and then by share."""
    yield from BATCH_FATES
    while True:
        yield from random.choices(list(BATCH_FATES), list(BATCH_FATES.values()))


def _batch(numbers, random, payments, fates):
    provider = random.choice(list(PROVIDERS))
    drawn = [_case(next(numbers), random, provider) for _ in range(payments)]
    key, rows = f"batch/{drawn[0].payment}", count(1)
    # A third have amounts so small that one approval may do for their total.
    scale = random.choice([1, 1, 20])
    cases = tuple(
        replace(
            case,
            paid=case.paid // scale,
            requests=tuple(
                replace(request, amount=request.amount // scale, row=(key, next(rows)))
                for request in case.requests
            ),
        )
        for case in drawn
    )
    race, stopped = next(fates)
    reviewers = tuple(random.sample(REVIEWERS, len(REVIEWERS)))
    copies = random.choice([1, 1, 2])
    return Batch(key, cases, copies, race, reviewers, stopped, random.random() < 0.5)


def _faults(number, kinds, random):
    """Every kind once, however short the run, and the rest by share."""
    chosen = list(kinds)[:number]
    chosen += random.choices(kinds, [FAULTS[kind] for kind in kinds], k=number - len(chosen))
    random.shuffle(chosen)
    if "freeze a worker" in chosen:
        # It lasts longest. Begun late in a short run, it would go on with nothing left to disturb.
        chosen.insert(number // 5, chosen.pop(chosen.index("freeze a worker")))
    faults = []
    for place, kind in enumerate(chosen):
        able = [name for name in PROVIDERS if kind not in CANNOT.get(name, ())]
        faults.append(Fault(kind, able[place % len(able)], random.getrandbits(32)))
    return faults
