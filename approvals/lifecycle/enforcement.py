"""Hold an action that has not been sent to the policy, agent and approvers of this moment."""

from copy import copy
from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from approvals.actors import POLICY, SCHEDULER
from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.lifecycle.assessment import assess, siblings_of, tightened
from approvals.lifecycle.locks import Controls
from approvals.lifecycle.transitions import (
    cancel_because,
    requirement_of,
    transition,
    warning_codes,
)
from approvals.models import Action, Approval
from approvals.models.statements import Given, Prebuilt, change
from approvals.policy.authority import Panel
from approvals.policy.duplicates import duplicates_of
from approvals.policy.rules import Denial
from approvals.policy.warnings import Warning, unseen
from approvals.states import UNSENT, WAITING, State

# So that many actions on one target cost no more each.
_MOST_SIBLINGS = 5
_APPROVALS = Prebuilt(
    lambda: (
        Approval.objects.filter(action=Given("action"), voided_at=None)
        .select_related("person")
        .order_by("id")
    )
)


def recheck(action_id: str) -> Action:
    with transaction.atomic():
        controls = locks.hold_controls()
        action = locks.lock_action(action_id)
        enforce(action, controls)
    return action


def recheck_all(actions: QuerySet[Action]) -> None:
    """Keeps the queue truthful. Safety does not rest on it: decisions and claims check again."""
    unsent = actions.filter(state__in=UNSENT).order_by("-created_at")
    for action_id in list(unsent.values_list("id", flat=True)):
        recheck(action_id)


def recheck_siblings(action: Action, controls: Controls) -> None:
    """Its arrival or approval can push the others over a threshold, or make them duplicates."""
    others = siblings_of(action, controls.config.tools[action.tool], controls.now)
    for other in [other for other in others if other.state in WAITING][-_MOST_SIBLINGS:]:
        recheck(other.id)


def enforce(
    action: Action, controls: Controls, *, facts: dict[str, Any] | None = None
) -> list[Approval]:
    """Expire, cancel, tighten or return a locked action as needed. Gives its standing approvals."""
    if action.state not in UNSENT:
        return []
    if not is_overdue(action, controls) and (denial := reassess(action, controls, facts=facts)):
        cancel_because(action, denial.code, denial.message, controls, actor=POLICY)
        return []
    # Asked again, since a stricter rule may just have brought the deadline forward.
    if is_overdue(action, controls):
        transition(action, State.EXPIRED, "action.expired", controls, actor=SCHEDULER)
        return []
    approvals = standing_approvals(action, controls)
    if action.state == State.APPROVED and len(approvals) < action.approvals_needed:
        return_to_people(action, controls)
    return approvals


def return_to_people(action: Action, controls: Controls) -> None:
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
    reassess(action, controls)


def reassess(
    action: Action, controls: Controls, *, facts: dict[str, Any] | None = None
) -> Denial | None:
    """Store what policy now asks of a locked action, or say why it is no longer allowed."""
    if denial := withdrawn(action, controls):
        return denial
    tool = controls.config.tools[action.tool]
    columns: dict[str, Any] = {}
    if facts is not None and facts != action.facts:
        action.facts = columns["facts"] = facts
    siblings, shown = siblings_of(action, tool, controls.now), action.warnings
    assessment = assess(action, tool, siblings, controls)
    # New facts are kept even if they deny it, since they are the reason.
    if not assessment.verdict.denial:
        wanted = tightened(action, assessment.verdict) | {"warnings": assessment.warnings}
        columns |= {name: new for name, new in wanted.items() if getattr(action, name) != new}
    if "run_after" in columns and action.state == State.APPROVED:
        columns["due_at"] = columns["run_after"]
    if facts is not None:
        change(action, facts_at=controls.now)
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
    if "warnings" in columns and action.irreversible:
        _void_uninformed(action, shown, siblings, controls)
    return assessment.verdict.denial


def _void_uninformed(
    action: Action, shown: list[Warning], siblings: list[Action], controls: Controls
) -> None:
    """Approvals do not outlast news that the customer could be paid twice."""
    news = {warning["code"] for warning in unseen(action.warnings, shown)}
    given = _APPROVALS(action=action.id) if news else []
    if not given:
        return
    is_refund = controls.config.tools[action.tool].reserves
    duplicates = duplicates_of(action, siblings, action.facts, is_refund=is_refund)
    if "open_dispute" in news or duplicates.any_unseen(shown, given[-1].given_at):
        code = "open_dispute" if "open_dispute" in news else "possible_duplicate"
        for approval in given:
            void(approval, code, controls)


def cleared_as_it_is(action: Action, controls: Controls) -> list[Approval] | None:
    """Its approvals, if it could be sent on its present facts. Nothing is stored.

    For a resend: the first attempt may yet land, and must then read as it did when it went out.
    """
    if withdrawn(action, controls):
        return None
    tool = controls.config.tools[action.tool]
    verdict = assess(action, tool, siblings_of(action, tool, controls.now), controls).verdict
    judged = copy(action)
    for name, value in tightened(action, verdict).items():
        setattr(judged, name, value)
    standing = [approval for approval, flaw in _flaws(judged, controls) if not flaw]
    return None if verdict.denial or len(standing) < judged.approvals_needed else standing


def standing_approvals(action: Action, controls: Controls) -> list[Approval]:
    """Void those whose person could not give them now."""
    flaws = _flaws(action, controls)
    for approval, flaw in flaws:
        if flaw:
            void(approval, flaw, controls)
    return [approval for approval, flaw in flaws if not flaw]


def void(approval: Approval, code: str, controls: Controls) -> None:
    change(approval, voided_at=controls.now)
    record(
        "action.approval_voided",
        actor=POLICY,
        action=approval.action,
        detail={"person": approval.person.username, "code": code},
    )


def _flaws(action: Action, controls: Controls) -> list[tuple[Approval, str | None]]:
    if not action.approvals_needed:
        return []
    given = _APPROVALS(action=action.id)
    panel = Panel([approval.person for approval in given], [action], controls.config)

    def flaw(approval: Approval) -> str | None:
        if refusal := panel.unfit(approval.person, action) or panel.past_limits(approval, action):
            return refusal.code
        return None if set(action.confirm) <= set(approval.confirmed) else "confirmation_required"

    return [(approval, flaw(approval)) for approval in given]


def is_overdue(action: Action, controls: Controls) -> bool:
    return action.expires_at <= (action.paused_at or controls.now)


def withdrawn(action: Action, controls: Controls) -> Denial | None:
    tool = controls.config.tools.get(action.tool)
    if tool is None or not tool.is_write or tool.route(action.arguments) != action.connector:
        return Denial(
            "tool_not_listed", f"The configuration no longer has {action.tool} on this connector."
        )
    if tool.money and action.amount is None:
        message = f"{action.tool} now has an amount, which limits must see. Stage it again."
        return Denial("tool_changed", message)
    if action.config_id != controls.config.number and not tool.validator.is_valid(action.arguments):
        message = f"{action.tool} no longer takes these arguments. Stage it again."
        return Denial("tool_changed", message)
    if action.undo_of_id:
        return None
    if action.agent.revoked_at:
        return Denial("agent_revoked", f"The agent {action.agent_id} was revoked.")
    if action.tool not in action.agent.grants:
        return Denial("not_granted", f"{action.agent_id} is no longer granted {action.tool}.")
    return None
