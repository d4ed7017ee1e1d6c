"""What the judge is given."""

from dataclasses import dataclass, field
from typing import NamedTuple

from tests.faults.plan import Request


class Decision(NamedTuple):
    action_id: str
    reviewer: str
    # approve, reject or amend
    kind: str
    amount: int | None = None
    sent_at: float = 0.0
    # taken, refused or unanswered
    answer: str = "taken"


class BatchDecision(NamedTuple):
    # The batch's key.
    batch: str
    reviewer: str
    # approve or reject
    kind: str
    # The numbers of the rows that the form named.
    rows: tuple[int, ...]
    sent_at: float = 0.0
    answer: str = "taken"


@dataclass
class Testimony:
    """What the clients sent and were told."""

    requests: dict[str, Request] = field(default_factory=dict)
    # (key, action id)
    accepted: list[tuple[str, str]] = field(default_factory=list)
    # (key, code, whether that key had been accepted before it was sent)
    refused: list[tuple[str, str, bool]] = field(default_factory=list)
    # (action id, state)
    states: list[tuple[str, str]] = field(default_factory=list)
    decisions: list[Decision] = field(default_factory=list)
    # (key, batch id)
    batches: list[tuple[str, str]] = field(default_factory=list)
    batch_decisions: list[BatchDecision] = field(default_factory=list)
    # By the key of each batch that was stopped, its actions that were still unsent afterwards.
    stopped: dict[str, list[str]] = field(default_factory=dict)


@dataclass
class Evidence:
    told: Testimony
    # From the providers: each payment's amount, every refund, and when an action first reached one.
    payments: dict[str, int]
    refunds: list[dict]
    first_write_at: dict[str, float]
    # Every action as the API shows it at the end, by id.
    actions: dict[str, dict]
    # The log's (action id, type, actor), and what its verification found wrong.
    events: set[tuple[str, str, str]]
    log_problem: str | None
    # How often a client got HTTP 500. An outage must give 503.
    server_errors: int = 0
    # By action id, how many calls arrived at the providers that must get only one.
    calls: dict[str, int] = field(default_factory=dict)
    # By action id, when its refund got the status that it has in the provider's ledger.
    booked_at: dict[str, float] = field(default_factory=dict)
