"""Stop everything, one agent or one tool. Staging and deciding go on; nothing is sent."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Case, F, Q, QuerySet, Value, When
from django.db.models.functions import Coalesce, Greatest

from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.lifecycle.refusals import typed_text
from approvals.models import Action, Agent, Pause
from approvals.values.actors import Actor
from approvals.values.errors import Conflict, Invalid
from approvals.values.redaction import storable_text
from approvals.values.states import IN_FLIGHT, OPEN, State


def pause(scope: str, name: str = "", *, by: Actor, reason: str) -> Pause:
    """Pausing what is already paused adds the reason to the pause in force."""
    reason = typed_text(reason, "reason", missing="Say why, so that others know when to resume.")
    name = "" if scope == Pause.Scope.ALL else storable_text(name).strip().lower()
    with transaction.atomic():
        in_force = locks.begin_exclusive_change()
        if scope not in Pause.Scope.values:
            raise Invalid("invalid_scope", "Pause everything, one agent or one tool.")
        if scope == Pause.Scope.AGENT and not Agent.objects.filter(name=name).exists():
            raise Invalid("unknown_agent", f"There is no agent named {name[:80]!r}.")
        tool = in_force.config.tools.get(name)
        if scope == Pause.Scope.TOOL and not (tool and tool.is_write):
            raise Invalid("unknown_tool", f"The configuration has no write named {name[:80]!r}.")
        if already := Pause.objects.in_force().filter(scope=scope, name=name).first():
            _add_reason(already, reason, by)
            return already
        started = Pause.objects.create(
            scope=scope, name=name, reason=reason, started_by=by.name, started_at=in_force.now
        )
        covered = Action.objects.filter(_covered_by(started), state__in=OPEN, paused_at=None)
        covered.update(paused_at=in_force.now)
        _record("pause.started", started, by, reason)
    return started


def resume(pause_id: int, *, by: Actor) -> Pause:
    """Deadlines and cancel windows get back the time that they were paused."""
    with transaction.atomic():
        now = locks.begin_exclusive_change().now
        ended = Pause.objects.in_force().filter(id=pause_id).first()
        if ended is None:
            raise Conflict("not_paused", "This pause has already ended.")
        ended.ended_by, ended.ended_at = by.name, now
        ended.save(update_fields=["ended_by", "ended_at"])
        freed = Action.objects.filter(state__in=OPEN, paused_at__isnull=False)
        for other in Pause.objects.in_force():
            freed = freed.exclude(_covered_by(other))
        lost = Value(now) - F("paused_at")
        # A cancel window that opened during the pause lost only the time since then.
        window_opened = Coalesce("decided_at", "created_at")
        run_after = F("run_after") + (Value(now) - Greatest("paused_at", window_opened))
        freed.update(
            paused_at=None,
            expires_at=F("expires_at") + lost,
            escalate_at=F("escalate_at") + lost,
            stretched_by=Coalesce("stretched_by", timedelta()) + lost,
            run_after=run_after,
            due_at=Case(
                When(state=State.APPROVED, in_line=False, then=run_after), default=F("due_at")
            ),
        )
        _record("pause.ended", ended, by, ended.reason)
    return ended


def in_flight(pause: Pause) -> QuerySet[Action]:
    """What had already gone out, or was going, when the pause began."""
    return Action.objects.filter(_covered_by(pause), state__in=IN_FLIGHT).order_by("created_at")


def _covered_by(pause: Pause) -> Q:
    if pause.scope == Pause.Scope.ALL:
        return Q(id__isnull=False)
    if pause.scope == Pause.Scope.AGENT:
        return Q(agent_id=pause.name, undo_of=None)
    return Q(tool=pause.name)


def _add_reason(pause: Pause, reason: str, by: Actor) -> None:
    """Whoever resumes must see every reason, or they would end the pause for only the first."""
    line = f"{by.name} added: {reason}"
    if f"{pause.reason}\n".startswith(f"{reason}\n") or f"\n{line}\n" in f"{pause.reason}\n":
        return
    pause.reason += f"\n{line}"
    pause.save(update_fields=["reason"])
    _record("pause.reason_added", pause, by, reason)


def _record(type: str, pause: Pause, by: Actor, reason: str) -> None:
    record(
        type,
        actor=by,
        agent=pause.name if pause.scope == Pause.Scope.AGENT else "",
        tool=pause.name if pause.scope == Pause.Scope.TOOL else "",
        detail={"scope": pause.scope, "name": pause.name},
        personal={"reason": reason},
    )
