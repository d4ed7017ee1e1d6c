from collections import Counter
from dataclasses import dataclass, field

from approvals.models import Action

MAX_EXAMPLES = 5


@dataclass
class Tally:
    """Some of the actions that a backtest replayed."""

    # None keeps the id of each.
    max_examples: int | None = MAX_EXAMPLES
    count: int = 0
    sums: Counter[str] = field(default_factory=Counter)
    # How many, for each rule or budget that was the cause.
    causes: Counter[str] = field(default_factory=Counter)
    examples: list[str] = field(default_factory=list)

    def add(self, action: Action, *causes: str) -> None:
        self.count += 1
        if action.amount:
            self.sums[action.currency] += action.amount
        self.causes.update(causes)
        if self.max_examples is None or len(self.examples) < self.max_examples:
            self.examples.append(action.id)
