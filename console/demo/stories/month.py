"""The past month's routine, shared out over its days."""

from collections.abc import Callable
from datetime import datetime
from random import Random

from approvals.audit.sealing import seal
from approvals.lifecycle.sending.sweeper import sweep
from console.demo.desk import Desk
from console.demo.stories import routine

FIRST_ORDER = 3000
REVIEWERS = ("analyst", "analyst", "analyst2", "analyst2", "analyst3", "senior")

# Each case's kind, by its order number.
Work = dict[int, Callable[[Desk, int], routine.Case]]


def share_out(days: list[datetime]) -> list[Work]:
    """Every day gets a case, and weekdays get most of the rest."""
    dice = Random(len(days))
    kinds = [kind for kind, count in routine.KINDS.items() for _ in range(count)]
    dice.shuffle(kinds)
    work: list[Work] = [{} for _ in days]
    weights = [1 if day.weekday() >= 5 else 6 for day in days]
    for number, kind in enumerate(kinds):
        its_day = work[number] if number < len(days) else dice.choices(work, weights)[0]
        its_day[FIRST_ORDER + number] = kind
    return work


def working_day(work: Work, desk: Desk) -> None:
    """Agents stage through the morning, and a reviewer then decides it all in one sitting."""
    sweep()
    seal()
    cases = []
    for order, kind in work.items():
        desk.pause(2, 20)
        cases.append(kind(desk, order))
    desk.pause(1, 60)
    reviewer = desk.dice.choice(REVIEWERS)
    for action, reason, code in cases:
        if code:
            desk.reject(action, reviewer, code, reason)
        else:
            desk.approve(action, reviewer, reason=reason)
