"""May this action run now, and if not, why?

`judge` is the only answer to that. It reads no database and no clock, and changes nothing.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from typing import Any

from approvals.config.resolved import Config
from approvals.lifecycle.payload import digest_of
from approvals.models import Action, Approval
from approvals.policy.authority import lacks_role
from approvals.policy.batch_rows import row_columns
from approvals.policy.checks import Check, as_warnings, newly_flagged
from approvals.policy.duplicates import duplicates_of
from approvals.policy.quorum import out_of_place
from approvals.policy.rules import Requirements, evaluate, subject_for
from approvals.policy.seats import Seat
from approvals.policy.thread_order import EARLIER_FAILED, NOBODY_AHEAD, Ahead
from approvals.policy.tightening import tightened
from approvals.policy.usage import DAY
from approvals.policy.visibility import is_member
from approvals.policy.warnings import MAYBE_SENT, Warning, unseen, warnings_for
from approvals.tools.amounts import money_of
from approvals.tools.definition import Tool
from approvals.values.states import OPEN, WAITING, State


@dataclass(frozen=True)
class Context:
    """All that bears on an action, as `context_of` reads it."""

    config: Config
    now: datetime
    paused: bool
    # The tool's other actions on the same target, oldest first.
    siblings: Sequence[Action]
    # Those, and the ones that it could duplicate although an edit has set them apart.
    relatives: Sequence[Action]
    # Each with the code of why its giver could not give it now, if so.
    approvals: Sequence[tuple[Approval, str | None]]
    # How many such writes the customer has had lately. Only a new action is warned of that.
    customer_history: int
    inside_window: bool
    # Its tool's upstream no longer says what was pinned.
    withheld: bool
    # When another definition of its tool was accepted, if that was after it was staged.
    redefined_at: datetime | None
    # The action that it was staged after, or the last that a reviewer put in that one's place.
    predecessor: Action | None = None
    ahead: Ahead = NOBODY_AHEAD
    batch_is_stopped: bool = False


class Remedy(Enum):
    EXPIRE = auto()
    CANCEL = auto()
    ASK_PEOPLE = auto()
    # It ends by itself, or when an operator resumes.
    WAIT = auto()
    # It ends when another action has had its turn, or when its batch is checked.
    FOLLOW = auto()
    # Someone has to look into it.
    HOLD_UP = auto()


@dataclass(frozen=True)
class Obstacle:
    remedy: Remedy
    code: str
    message: str
    # The action to follow.
    awaited: Action | None = None


@dataclass(frozen=True)
class Verdict:
    # None if it may run now.
    obstacle: Obstacle | None
    # Columns of the action that no longer say what policy asks, with their new values.
    changes: dict[str, Any] = field(default_factory=dict)
    # Those that count, and those that no longer do, with the code of why.
    approvals: list[Approval] = field(default_factory=list)
    void: list[tuple[Approval, str]] = field(default_factory=list)
    # What today's rules alone ask, which may be less than the action has to keep to.
    asked: Requirements | None = None
    # Checks that do not pass, and that did, or were not there, when it was last judged.
    newly_flagged: list[Check] = field(default_factory=list)

    @property
    def remedy(self) -> Remedy | None:
        return self.obstacle.remedy if self.obstacle else None


_EXPIRED = Obstacle(Remedy.EXPIRE, "expired", "It ran out of time.")
BATCH_STOPPED = Obstacle(Remedy.CANCEL, "batch_stopped", "Its batch was stopped.")


def judge(action: Action, context: Context) -> Verdict:
    if _is_overdue(action, context.now):
        return Verdict(_EXPIRED)
    if obstacle := _withdrawn(action, context.config) or _stranded(action, context.predecessor):
        return Verdict(obstacle)
    if context.batch_is_stopped and not action.first_sent_at:
        return Verdict(BATCH_STOPPED)

    tool = context.config.tools[action.tool]
    found, shown = _warnings(action, tool, context)
    subject = subject_for(action, tool, shown, _total(action, context), context.now)
    # Rules also hear of what has come up since the approvers looked.
    if since := [each["code"] for each in found if each["code"] not in subject.warnings]:
        subject = replace(subject, warnings=[*subject.warnings, *since])
    asked = evaluate(context.config, subject)
    if asked.denial:
        return Verdict(Obstacle(Remedy.CANCEL, asked.denial.code, asked.denial.message))

    wanted = tightened(action, asked, context.config)
    # From the last approval on, both stay as its giver saw them.
    if action._state.adding or action.state in WAITING:
        wanted |= {"checks": asked.checks, "warnings": [*as_warnings(asked.checks), *shown]}
        if action.batch_id:
            wanted |= row_columns(action, wanted, asked, subject, context.config)
    # Even what ran unreviewed under the old definition needs a person under the new one.
    if context.redefined_at:
        wanted["approvals_needed"] = max(wanted["approvals_needed"], 1)
    changes = {name: value for name, value in wanted.items() if getattr(action, name) != value}
    judged = copy(action) if changes else action
    vars(judged).update(changes)
    # A stricter rule may just have brought the deadline forward.
    if _is_overdue(judged, context.now):
        return Verdict(_EXPIRED, changes)

    flagged = newly_flagged(asked.checks, action.checks)
    news = _news(action, tool, shown, context) or _news_of_checks(flagged)
    news = news or _news_of_thread(action, context.ahead)
    flaws = [
        (each, news or lost or _flaw(each, judged, context)) for each, lost in context.approvals
    ]
    misfits = out_of_place(judged, [approval for approval, flaw in flaws if not flaw])
    flaws = [(each, "team_required" if each in misfits else flaw) for each, flaw in flaws]
    approvals = [approval for approval, flaw in flaws if not flaw]
    void = [(approval, flaw) for approval, flaw in flaws if flaw]
    obstacle = _obstacle(judged, len(approvals), news, context)
    return Verdict(obstacle, changes, approvals, void, asked, flagged)


def _obstacle(
    action: Action, approvals: int, news: str | None, context: Context
) -> Obstacle | None:
    if action.first_sent_at and not context.inside_window:
        return Obstacle(Remedy.WAIT, "window_closed", "It is too late to send it again safely.")
    if news == "possible_duplicate":
        return Obstacle(Remedy.ASK_PEOPLE, news, "The same thing has since been done another way.")
    if approvals < action.approvals_needed:
        message = f"It has {approvals} of the {action.approvals_needed} approvals that it needs."
        return Obstacle(Remedy.ASK_PEOPLE, "needs_approval", message)
    if context.paused:
        return Obstacle(Remedy.WAIT, "paused", "Sending is paused.")
    if not action.first_sent_at and action.run_after and action.run_after > context.now:
        return Obstacle(Remedy.WAIT, "cancel_window", "It can still be stopped.")
    if (first := context.predecessor) and first.state != State.SUCCEEDED:
        return Obstacle(
            Remedy.FOLLOW, "not_its_turn", f"It waits for {first.id} to succeed.", first
        )
    if first := context.ahead.blocker:
        message = f"It waits for {first.id}, which its thread staged before it."
        return Obstacle(Remedy.FOLLOW, "not_its_turn", message, first)
    if action.with_batch and action.batch_total is None:
        return Obstacle(Remedy.FOLLOW, "batch_not_checked", "Its batch is still being checked.")
    if context.withheld:
        message = (
            f"{action.tool} has changed at its upstream. It waits for an admin to accept that."
        )
        return Obstacle(Remedy.HOLD_UP, "tool_changed", message)
    if digest_of(action) != action.digest:
        return Obstacle(Remedy.HOLD_UP, "payload_changed", "Its payload is not what was approved.")
    return None


def _is_overdue(action: Action, now: datetime) -> bool:
    """A draft has no deadline yet, and what may have reached the provider has none any more."""
    if action._state.adding or action.first_sent_at:
        return False
    return action.expires_at <= (action.paused_at or now)


def _withdrawn(action: Action, config: Config) -> Obstacle | None:
    def cancel(code: str, message: str) -> Obstacle:
        return Obstacle(Remedy.CANCEL, code, message)

    name, tool = action.tool, config.tools.get(action.tool)
    if tool is None or not tool.is_write or tool.route(action.arguments) != action.connector:
        return cancel(
            "tool_not_listed", f"The configuration no longer has {name} on this connector."
        )
    if tool.money and action.amount is None:
        return cancel(
            "tool_changed", f"{name} now has an amount, which limits must see. Stage it again."
        )
    if action.config_id != config.number and not tool.validator.is_valid(action.arguments):
        return cancel("tool_changed", f"{name} no longer takes these arguments. Stage it again.")
    if action.config_id != config.number and _reads_another_amount(action, tool):
        return cancel("tool_changed", f"{name} now reads its amount differently. Stage it again.")
    # A draft's grant was checked on its way here, and an undo is a person's.
    if action._state.adding or action.undo_of_id:
        return None
    if action.agent.revoked_at:
        return cancel("agent_revoked", f"The agent {action.agent_id} was revoked.")
    if name not in action.agent.grants:
        return cancel("not_granted", f"{action.agent_id} is no longer granted {name}.")
    return None


def _stranded(action: Action, first: Action | None) -> Obstacle | None:
    """A draft is staged first, so that the outcome does not turn on which came a moment sooner."""
    if action._state.adding or not first or not first.done or first.state == State.SUCCEEDED:
        return None
    message = f"It was to follow {first.id}, which did not succeed ({first.state})."
    return Obstacle(Remedy.CANCEL, "predecessor_did_not_succeed", message)


def _reads_another_amount(action: Action, tool: Tool) -> bool:
    if not tool.money:
        return False
    try:
        money = money_of(tool, action.arguments, action.pinned)
    except ValueError:
        return True
    return (money, tool.money.direction == "in") != (action.money, action.incoming)


def _warnings(action: Action, tool: Tool, context: Context) -> tuple[list[Warning], list[Warning]]:
    """Those that hold now, and those to show, which stay as they are once it is approved."""
    hook, words = tool.hook, context.config.connectors[action.connector].warning_words
    found = [
        warning | {"message": words.get(warning["code"], warning["message"])}
        for warning in warnings_for(action, tool, context.siblings, context.relatives)
    ]
    restored = [each for each in action.warnings if each["code"] == MAYBE_SENT]
    found += context.ahead.warnings
    if action._state.adding:
        history = hook.history_warnings(context.customer_history)
        return found, found + restored + [{"code": code, "message": text} for code, text in history]
    if action.state in WAITING:
        from_staging = [each for each in action.warnings if each["code"] in hook.mild_warnings]
        return found, found + restored + from_staging
    return found, action.warnings


def _total(action: Action, context: Context) -> int | None:
    """With the target's other open and lately paid amounts, so that splitting does not help."""
    if action.amount is None:
        return None
    now = context.now
    return action.amount + sum(
        other.amount or 0
        for other in context.siblings
        if other.currency == action.currency
        and (
            other.state in OPEN
            or (other.state == State.SUCCEEDED and (other.finished_at or now) > now - DAY)
        )
    )


def _news(action: Action, tool: Tool, warnings: list[Warning], context: Context) -> str | None:
    """The code of what its approvers were not told, if that could pay the customer twice."""
    if not action.irreversible or not context.approvals:
        return None
    hook, new = tool.hook, {each["code"] for each in unseen(warnings, action.warnings)}
    if voiding := new & hook.voiding_warnings:
        return str(min(voiding))
    # Once it is approved, only a worker has facts that are fresh enough to tell.
    if not new and action.state != State.EXECUTING:
        return None
    duplicates = duplicates_of(action, context.relatives, hook.balance(action.facts))
    approved_at = action.decided_at or context.approvals[-1][0].given_at
    return "possible_duplicate" if duplicates.any_unseen(action.warnings, approved_at) else None


def _news_of_checks(flagged: list[Check]) -> str | None:
    """Whoever has approved so far has not answered for these."""
    return as_warnings(flagged)[0]["code"] if flagged else None


def _news_of_thread(action: Action, ahead: Ahead) -> str | None:
    """It was approved as one of a series, and that series is no longer whole."""
    return EARLIER_FAILED if unseen(ahead.warnings, action.warnings) else None


def _flaw(approval: Approval, action: Action, context: Context) -> str | None:
    if context.redefined_at and approval.given_at < context.redefined_at:
        return "tool_changed"
    holder = Seat.of(approval).holder
    if not is_member(holder, action.queue, context.config):
        return "outside_queue"
    if lacks_role(holder, action):
        return "role_required"
    return None if set(action.confirm) <= set(approval.confirmed) else "confirmation_required"
