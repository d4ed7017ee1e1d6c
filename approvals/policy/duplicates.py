"""What an action would repeat: its twins here, and writes that only the provider knows.

A request and its amendments count as one request, which has asked for each of their amounts.
`siblings` are the other actions of the same tool on the same target, oldest first.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from approvals.models import Action
from approvals.tools.hooks import Balance, ListedWrite
from approvals.values.states import HOLDING, WAITING, State

# A draft has no state yet, and is not among these.
_CAME_TO_NOTHING = set(State) - set(HOLDING)


@dataclass(frozen=True)
class Duplicates:
    twins: list[Action]
    outside: list[ListedWrite]

    @property
    def names(self) -> list[str]:
        """A write that is first seen at the provider and then recorded here keeps its name."""
        return [
            *(request_of(twin.id) for twin in self.twins),
            *(request_of(r.action_id or "") or r.reference or "" for r in self.outside),
        ]

    def any_unseen(self, warnings: Iterable[Mapping[str, Any]], approved_at: datetime) -> bool:
        """Whether there is one that people with these warnings did not know of as they approved."""
        # Whoever approved a twin afterwards was warned of this action.
        knowing = [t for t in self.twins if t.decided_at and t.decided_at > approved_at]
        seen = Counter(named_in(warnings)) | Counter(request_of(twin.id) for twin in knowing)
        return bool(Counter(self.names) - seen)


def duplicates_of(
    action: Action, siblings: Sequence[Action], balance: Balance | None
) -> Duplicates:
    if not (action.irreversible or action.money):
        return Duplicates([], [])
    requests = defaultdict(list)
    for other in on_view(action, siblings):
        requests[request_of(other.id)].append(other)
    own = [*requests.pop(request_of(action.id), []), action]
    asked = {version.fingerprint for version in own}
    twins = [
        versions[-1]
        for versions in requests.values()
        if versions[-1].state in HOLDING
        and any(version.fingerprint in asked for version in versions)
        # A later twin matters only once it has overtaken this one.
        and (versions[0].created_at <= own[0].created_at or versions[-1].state not in WAITING)
    ]
    amounts = {version.amount for version in own}
    outside = outside_writes(balance, [action, *siblings])
    return Duplicates(twins, [write for write in outside if write.amount in amounts])


def named_in(warnings: Iterable[Mapping[str, Any]]) -> list[str]:
    return [name for warning in warnings for name in warning.get("repeats", ())]


def request_of(action_id: str) -> str:
    """The id that the agent's request first had, before any amendment."""
    return action_id.partition("-")[0]


def outside_writes(balance: Balance | None, ours: Sequence[Action]) -> list[ListedWrite]:
    """What the provider lists beyond those of these actions that are open or done."""
    ours = [action for action in ours if action.state not in _CAME_TO_NOTHING]
    ids = {action.id for action in ours}
    references = {action.reference for action in ours if action.reference}
    taken = (balance and balance.taken) or ()
    return [w for w in taken if w.action_id not in ids and w.reference not in references]


def on_view(action: Action, siblings: Sequence[Action]) -> list[Action]:
    """Customers can share a target, such as an offer, and a token must not hear of the others."""
    return [s for s in siblings if not action.scope or s.customer_id in (None, action.scope)]
