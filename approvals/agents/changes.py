"""What a reviewer changed, as the agent is told it."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel, Field

from approvals.models import Action
from approvals.values.changes import Steps, changed_places, dotted
from approvals.values.paths import Step, follow

# Past this many, a change is told for the whole argument.
MAX_CHANGES = 100


class Change(BaseModel):
    path: str = Field(description="Dotted, into `arguments`.")
    change: Literal["added", "removed", "changed"]
    before: Any
    after: Any


def changes_between(
    original: Action, amended: Action, shown: Callable[[Action], dict[str, Any]]
) -> list[Change]:
    """Found in the real arguments, and told from those that `shown` has redacted."""
    before, after = shown(original), shown(amended)
    places = dict.fromkeys(
        _visible_part(steps, before, after)
        for steps in changed_places(*comparable(original, amended))
    )
    if len(places) > MAX_CHANGES:
        places = dict.fromkeys(steps[:1] for steps in places)
    return [
        Change(
            path=dotted(steps),
            change=_kind(_has(before, steps), _has(after, steps)),
            before=follow(before, steps),
            after=follow(after, steps),
        )
        for steps in places
    ]


def comparable(original: Action, amended: Action) -> tuple[dict[str, Any], dict[str, Any]]:
    """What has been erased from only one of them is not something that the reviewer changed."""
    if original.personal_part and amended.personal_part:
        return original.arguments, amended.arguments
    return original.public_arguments, amended.public_arguments


def _visible_part(steps: Steps, before: Any, after: Any) -> Steps:
    """A path ends at a redacted value, since even the names inside it may be personal."""
    while len(steps) > 1 and not (_has(before, steps) or _has(after, steps)):
        steps = steps[:-1]
    return steps


def _has(value: Any, steps: Steps) -> bool:
    holder = follow(value, steps[:-1])
    last: Step = steps[-1]
    if isinstance(holder, list):
        return isinstance(last, int) and last < len(holder)
    return isinstance(holder, dict) and last in holder


def _kind(was_there: bool, is_there: bool) -> Literal["added", "removed", "changed"]:
    return "changed" if was_there == is_there else "added" if is_there else "removed"
