"""An action's checks, with those that need a person's eye first."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from approvals.policy.checks import Check, Result, flagged


@dataclass
class Checklist:
    checks: Sequence[Check]

    @property
    def flagged(self) -> list[Check]:
        return sorted(flagged(self.checks), key=lambda check: check["result"] != Result.FAILED)

    @property
    def passed(self) -> list[Check]:
        return [check for check in self.checks if check["result"] == Result.PASSED]

    @property
    def summary(self) -> str:
        counts = Counter(check["result"] for check in self.checks)
        results = (Result.FAILED, Result.NOT_CHECKABLE, Result.PASSED)
        return ", ".join(f"{counts[it]} {it.replace('_', ' ')}" for it in results if counts[it])
