"""A person approves."""

from dataclasses import asdict
from typing import Any

from approvals.audit.record import record
from approvals.audit.serials import expect_events
from approvals.lifecycle import locks
from approvals.lifecycle.context import redefined_at
from approvals.lifecycle.deciding.bulk_approval import why_not_in_bulk
from approvals.lifecycle.deciding.confirming import require_second_factor, require_typed
from approvals.lifecycle.deciding.decisions import ask_for_decider, decider, open_for_decision
from approvals.lifecycle.deciding.screen import kept_with_decision, seen_of, shown_detail
from approvals.lifecycle.enforcement import recheck_siblings, waiting_siblings
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.lifecycle.transitions import (
    amount_of,
    ready_to_run,
    remark,
    requirement_of,
    transition,
)
from approvals.models import Action, Approval, Remark, User
from approvals.models.batches import BatchDecision
from approvals.models.statements import change, insert
from approvals.models.trips import few_trips
from approvals.policy.authority import Limits, Panel
from approvals.policy.checks import flagged
from approvals.policy.seats import Seat
from approvals.policy.warnings import serious, unseen
from approvals.values.errors import Conflict, Forbidden, Invalid, Refusal
from approvals.values.states import State


def approve(
    action_id: str,
    *,
    by: User,
    digest: str,
    seen: str = "",
    reason: str = "",
    typed_amount: str = "",
    second_factor: bool = False,
    bulk: bool = False,
    covered_by: BatchDecision | None = None,
    approve_as: str = "",
) -> Action:
    """Add one person's approval. With the last one it needs, the action will run.

    `approve_as` is their own name, or that of someone they cover. Left out, it is the first of
    those that can approve.
    """
    with refusable("approve", action_id, by), few_trips():
        begun = locks.queue_change_of(action_id, events=2)
        ask_for_decider(by)
        in_force, action = begun()
        by = decider(by)
        screen = seen_of(action, seen)
        approvals = open_for_decision(action, in_force, digest)
        if action.state == State.NEEDS_INFO:
            raise Conflict("awaiting_answer", "The agent has not answered the question yet.")
        panel = Panel([by], [action], in_force.config, in_force.now)
        has_waiting_siblings = bool(waiting_siblings(action, in_force))
        seat = _take_seat(panel, by, action, approve_as)
        reason = typed_text(reason, "reason")
        if bulk:
            _require_fit_for_bulk(action, in_force)
        if covered_by:
            confirmed = _confirmed_with_batch(action, covered_by, in_force)
        else:
            _heed_warnings(action, screen, reason)
            confirmed = _confirmations(action, typed_amount, second_factor)
        approval = Approval(
            action=action,
            person=by,
            on_behalf_of=seat.absent,
            teams=seat.holder.teams,
            digest=digest,
            confirmed=confirmed,
            given_at=in_force.now,
        )
        insert(approval)
        remark(action, Remark.Kind.APPROVAL, reason, by, in_force.now)
        record(
            "action.approval_given",
            actor=by.actor,
            action=action,
            detail={
                **amount_of(action),
                **requirement_of(action),
                "digest": digest,
                "roles": by.roles,
                "limits": asdict(panel.limits_for(by)),
                **({"teams": approval.teams} if approval.teams else {}),
                **_cover_detail(seat, panel),
                "confirmed": confirmed,
                "bulk": bulk,
                **({"batch_total": action.batch_total} if action.batch_total else {}),
                **({"batch": action.batch_id, "decision": covered_by.pk} if covered_by else {}),
                "warnings": [warning["code"] for warning in screen["warnings"]],
                **shown_detail(screen),
                "config_version": in_force.config.number,
            },
            personal={"reason": reason, **kept_with_decision(screen)},
        )
        _count(action, [*approvals, approval], in_force)
    if action.state == State.APPROVED and has_waiting_siblings:
        recheck_siblings(action, in_force)
    return action


def _take_seat(panel: Panel, by: User, action: Action, holder: str) -> Seat:
    """A deputy and whoever they cover use up the same limits, so both take that person's lock."""
    holders = [seat.holder for seat in panel.seats[by.pk]]
    if limited := [it for it in holders if panel.limits_for(it) != Limits(None, None)]:
        locks.take(f"approver:{it.pk}" for it in limited)
        expect_events(2)
    found = panel.ask_ahead().seat_for(by, action, holder)
    if isinstance(found, Refusal):
        raise found
    return found


def _cover_detail(seat: Seat, panel: Panel) -> dict[str, Any]:
    if not seat.absent:
        return {}
    limits = asdict(panel.limits_for(seat.absent))
    return {**seat.detail, "their_roles": seat.absent.roles, "their_limits": limits}


def _count(action: Action, approvals: list[Approval], in_force: InForce) -> None:
    if len(approvals) < action.approvals_needed:
        # Free for the next approver.
        change(action, updated_at=in_force.now, assignee=None, assigned_until=None)
        return
    last = approvals[-1].person
    schedule = ready_to_run(action, in_force)
    transition(
        action,
        State.APPROVED,
        "action.approved",
        in_force,
        actor=last.actor,
        detail={
            **requirement_of(action),
            "digest": action.digest,
            "approvers": [str(Seat.of(approval)) for approval in approvals],
            "run_after": schedule["run_after"].isoformat(),
        },
        decided_by=last,
        decided_at=in_force.now,
        **schedule,
    )


def _require_fit_for_bulk(action: Action, in_force: InForce) -> None:
    if action.warnings:
        raise Forbidden("not_in_bulk", "It has a warning, so it needs a look of its own.")
    if why := why_not_in_bulk(action, in_force.config):
        raise Forbidden("not_in_bulk", why)


def _confirmed_with_batch(action: Action, decision: BatchDecision, in_force: InForce) -> list[str]:
    if not action.with_batch:
        raise Conflict("not_covered", "It now needs a look of its own, so it is in the queue.")
    # The approval is dated now, so the verdict cannot tell that the decision is older.
    redefined = redefined_at(action, in_force.config.tools[action.tool])
    if redefined and decision.given_at < redefined:
        raise Conflict("tool_changed", f"{action.tool} has been redefined since that decision.")
    if not set(action.confirm) <= set(decision.confirmed):
        raise Conflict("not_covered", "A rule now asks for a confirmation that was not given.")
    return list(action.confirm)


def _heed_warnings(action: Action, screen: dict[str, Any], reason: str) -> None:
    if new := " ".join(found["message"] for found in unseen(action.warnings, screen["warnings"])):
        raise Conflict("new_warning", f"Since you opened it: {new} Look again before you decide.")
    if serious(action.warnings) and not reason:
        what = "A check has not passed" if flagged(action.checks) else "It has a warning"
        raise Invalid("reason_required", f"{what}. Write why it is right to approve it.")


def _confirmations(action: Action, typed_amount: str, second_factor: bool) -> list[str]:
    if "amount" in action.confirm and (money := action.money):
        missing = "Type the amount to confirm it."
        require_typed(typed_amount, money, missing=missing, but="the action is for")
    require_second_factor(action.confirm, second_factor)
    return list(action.confirm)
