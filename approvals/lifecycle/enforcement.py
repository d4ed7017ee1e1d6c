"""Act on the verdict: bring an action that has not been sent in line with what holds now."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from approvals.actors import POLICY, SCHEDULER
from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.lifecycle.context import context_of, siblings_of
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.transitions import (
    cancel_because,
    requirement_of,
    transition,
    warning_codes,
)
from approvals.lifecycle.verdict import Obstacle, Remedy, Verdict, judge
from approvals.models import Action, Approval
from approvals.models.statements import change
from approvals.states import UNSENT, WAITING, State

# So that many actions on one target cost no more each.
MAX_SIBLINGS_RECHECKED = 5
# Enough to share the cost of a commit, and few enough that a decision on one of them hardly waits.
RECHECKS_IN_A_TRANSACTION = 25

_ENDED = Verdict(Obstacle(Remedy.WAIT, "not_waiting", "It has been sent, or has ended."))


def enforce(
    action: Action, controls: Controls, *, facts: dict[str, Any] | None = None
) -> list[Approval]:
    return enforced(action, controls, facts=facts).approvals


def enforced(action: Action, controls: Controls, *, facts: dict[str, Any] | None = None) -> Verdict:
    """Expire, cancel, tighten or return a locked action, on new `facts` if there are any."""
    if action.state not in UNSENT:
        return _ENDED
    known, action.facts = action.facts, action.facts if facts is None else facts
    verdict = judge(action, context_of(action, controls))
    if facts is not None:
        change(action, facts_at=controls.now)
    store(verdict, action, controls, facts_are_new=action.facts != known)
    match verdict.obstacle:
        case Obstacle(Remedy.EXPIRE):
            transition(action, State.EXPIRED, "action.expired", controls, actor=SCHEDULER)
        case Obstacle(Remedy.CANCEL, code, message):
            cancel_because(action, code, message, controls, actor=POLICY)
        case Obstacle(Remedy.ASK_PEOPLE) if action.state == State.APPROVED:
            _return_to_people(action, controls)
            # Again, since its warnings stood still while it was approved.
            return enforced(action, controls)
    return verdict


def store(verdict: Verdict, action: Action, controls: Controls, *, facts_are_new: bool) -> None:
    """Write down what policy now asks of a locked action, and void what no longer counts."""
    columns = verdict.changes | ({"facts": action.facts} if facts_are_new else {})
    if "run_after" in columns and action.state == State.APPROVED:
        columns["due_at"] = columns["run_after"]
    if columns:
        change(action, updated_at=controls.now, **columns)
        record(
            "action.reassessed",
            actor=POLICY,
            action=action,
            detail={
                **requirement_of(action),
                "changed": sorted(columns),
                "config_version": controls.config.number,
                "rules": action.rules,
                "warnings": warning_codes(action),
            },
            personal={"facts": action.facts, "warnings": action.warnings},
        )
    for approval, code in verdict.void:
        void(approval, code, controls)


def void(approval: Approval, code: str, controls: Controls) -> None:
    change(approval, voided_at=controls.now)
    record(
        "action.approval_voided",
        actor=POLICY,
        action=approval.action,
        detail={"person": approval.person.username, "code": code},
    )


def recheck(action_id: str) -> Action:
    with transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        enforced(action, controls)
    return action


def recheck_all(actions: QuerySet[Action]) -> None:
    """Keeps the queue truthful. Safety does not rest on it: decisions and claims check again."""
    unsent = actions.filter(state__in=UNSENT).order_by("-created_at")
    ids = list(unsent.values_list("id", flat=True))
    for start in range(0, len(ids), RECHECKS_IN_A_TRANSACTION):
        with transaction.atomic():
            controls = locks.hold_controls()
            for action in locks.lock_actions(ids[start : start + RECHECKS_IN_A_TRANSACTION]):
                enforced(action, controls)


def recheck_siblings(action: Action, controls: Controls) -> None:
    """Its arrival or approval can push the others over a threshold, or make them duplicates."""
    others = siblings_of(action, controls.config.tools[action.tool], controls)
    for other in [other for other in others if other.state in WAITING][-MAX_SIBLINGS_RECHECKED:]:
        recheck(other.id)


def _return_to_people(action: Action, controls: Controls) -> None:
    transition(
        action,
        State.PENDING,
        "action.returned",
        controls,
        actor=POLICY,
        detail=requirement_of(action),
        run_after=None,
        decided_by=None,
        decided_at=None,
    )
