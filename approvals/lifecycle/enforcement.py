"""Act on the verdict: bring an action that has not been sent in line with what holds now."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.lifecycle.context import context_of, siblings_of
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.transitions import (
    cancel_because,
    requirement_of,
    transition,
    warning_codes,
)
from approvals.lifecycle.verdict import Context, Obstacle, Remedy, Verdict, judge
from approvals.models import Action, Approval
from approvals.models.statements import change
from approvals.models.trips import few_trips
from approvals.policy.checks import checks_detail, checks_personal
from approvals.policy.seats import Seat
from approvals.values.actors import POLICY, SCHEDULER
from approvals.values.states import UNSENT, WAITING, State

# So that many actions on one target cost no more each.
MAX_SIBLINGS_RECHECKED = 5
# Enough to share the cost of a commit, and few enough that a decision on one of them hardly waits.
RECHECKS_IN_A_TRANSACTION = 25

_ENDED = Verdict(Obstacle(Remedy.WAIT, "not_waiting", "It has been sent, or has ended."))


def enforce(
    action: Action,
    in_force: InForce,
    *,
    facts: dict[str, Any] | None = None,
    context: Context | None = None,
) -> Verdict:
    """Expire, cancel, tighten or return a locked action, on new `facts` if there are any."""
    if action.state not in UNSENT:
        return _ENDED
    known, action.facts = action.facts, action.facts if facts is None else facts
    verdict = judge(action, context or context_of(action, in_force))
    if facts is not None:
        change(action, facts_at=in_force.now)
    store(verdict, action, in_force, facts_are_new=action.facts != known)
    match verdict.obstacle:
        case Obstacle(Remedy.EXPIRE):
            transition(action, State.EXPIRED, "action.expired", in_force, actor=SCHEDULER)
        case Obstacle(Remedy.CANCEL, code, message):
            cancel_because(action, code, message, in_force, actor=POLICY)
        case Obstacle(Remedy.ASK_PEOPLE) if action.state == State.APPROVED:
            _return_to_people(action, verdict, in_force)
            # Again, since its warnings stood still while it was approved.
            return enforce(action, in_force)
    return verdict


def store(verdict: Verdict, action: Action, in_force: InForce, *, facts_are_new: bool) -> None:
    """Write down what policy now asks of a locked action, and void what no longer counts."""
    columns = verdict.changes | ({"facts": action.facts} if facts_are_new else {})
    if "run_after" in columns and action.state == State.APPROVED and not action.in_line:
        columns["due_at"] = columns["run_after"]
    if columns:
        change(action, updated_at=in_force.now, **columns)
        record(
            "action.reassessed",
            actor=POLICY,
            action=action,
            detail={
                **requirement_of(action),
                "changed": sorted(columns),
                "config_version": in_force.config.number,
                "rules": action.rules,
                "warnings": warning_codes(action),
                **checks_detail(action.checks),
            },
            personal={
                "facts": action.facts,
                "warnings": action.warnings,
                **checks_personal(action.checks),
            },
        )
    for approval, code in verdict.void:
        void(approval, code, in_force)


def void(approval: Approval, code: str, in_force: InForce) -> None:
    change(approval, voided_at=in_force.now)
    record(
        "action.approval_voided",
        actor=POLICY,
        action=approval.action,
        detail={"person": approval.person.username, "code": code, **Seat.of(approval).detail},
    )


def recheck(action_id: str) -> Action:
    with few_trips():
        in_force, action = locks.begin_change_of(action_id, events=0)
        enforce(action, in_force)
    return action


def recheck_all(actions: QuerySet[Action]) -> None:
    """Keeps the queue truthful. Safety does not rest on it: decisions and claims check again."""
    unsent = actions.filter(state__in=UNSENT).order_by("-created_at")
    ids = list(unsent.values_list("id", flat=True))
    for start in range(0, len(ids), RECHECKS_IN_A_TRANSACTION):
        with transaction.atomic():
            in_force = locks.begin_change()
            for action in locks.lock_actions(ids[start : start + RECHECKS_IN_A_TRANSACTION]):
                enforce(action, in_force)


def recheck_siblings(action: Action, in_force: InForce) -> None:
    """Its arrival or approval can push the others over a threshold, or make them duplicates."""
    for other in waiting_siblings(action, in_force)[-MAX_SIBLINGS_RECHECKED:]:
        recheck(other.id)


def waiting_siblings(action: Action, in_force: InForce) -> list[Action]:
    others = siblings_of(action, in_force.config.tools[action.tool], in_force)
    return [other for other in others if other.state in WAITING]


def _return_to_people(action: Action, verdict: Verdict, in_force: InForce) -> None:
    names = [check["name"] for check in verdict.newly_flagged]
    transition(
        action,
        State.PENDING,
        "action.returned",
        in_force,
        actor=POLICY,
        detail=requirement_of(action) | ({"newly_flagged": names} if names else {}),
        run_after=None,
        decided_by=None,
        decided_at=None,
    )
