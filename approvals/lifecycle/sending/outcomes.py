"""Record how an attempt ended, or what the provider later says."""

import json
from dataclasses import asdict
from datetime import datetime, timedelta
from typing import Any

from approvals.connectors.protocol import Outcome
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.transitions import transition
from approvals.models import Action, Attempt, Attention
from approvals.models.statements import change
from approvals.providers.calling import provider_words
from approvals.values.actors import WORKER, Actor
from approvals.values.redaction import excerpt, redact, storable
from approvals.values.states import State

MAX_RESULT_BYTES = 16 * 1024
_MAX_BACKOFF = timedelta(minutes=10)
_MAX_TIME_BETWEEN_LOOKS = timedelta(hours=1)


def accept(
    action: Action, outcome: Outcome, in_force: InForce, *, source: str, actor: Actor = WORKER
) -> None:
    """Take the provider's word on a locked action."""
    to = State(outcome.status)
    if to == action.state:
        return
    tool = in_force.config.tools.get(action.tool)
    message = provider_words(outcome.message)
    result = _bounded(redact(outcome.result, tool.sensitive_in_results if tool else ()))
    columns: dict[str, Any] = {
        "reference": excerpt(outcome.reference, 255) or action.reference,
        "result": result,
    }
    if to == State.FAILED:
        message = message or "The provider did not carry it out."
        columns["error"] = {"code": "provider_failed", "message": message}
        columns["attention"] = Attention.FAILED
    if to == State.SUBMITTED:
        columns["due_at"] = next_look(action, in_force.now)
    # Only a person's acknowledgement ends that alert.
    if action.done or action.attention == Attention.REVERSED:
        columns["attention"] = Attention.REVERSED
    if outcome.undo and not action.irreversible:
        columns["undo"] = _bounded(storable(asdict(outcome.undo)), instead=None)
    transition(
        action,
        to,
        f"action.{to}",
        in_force,
        actor=actor,
        detail={
            "attempt": action.attempt_count,
            "reference": columns["reference"],
            "source": source,
            **({"code": "provider_failed"} if to == State.FAILED else {}),
        },
        personal={"message": message, "result": result} if message or result else None,
        **columns,
    )


def fail_unsent(action: Action, code: str, message: str, in_force: InForce) -> None:
    """The facts no longer permit it, and nothing was sent."""
    _end(
        action,
        State.FAILED,
        "action.failed",
        code,
        f"Nothing was sent. {message}",
        in_force,
        {"source": "check"},
        attention=Attention.FAILED,
    )


def release(
    action: Action,
    code: str,
    message: str,
    in_force: InForce,
    wait: timedelta | None = None,
    *,
    actor: Actor = WORKER,
) -> None:
    """Surely never sent, so it can simply be tried again."""
    if wait is None:
        wait = timedelta(seconds=2 ** min(action.attempt_count - 1, 12))
    due_at = max(in_force.now + min(wait, _MAX_BACKOFF), action.run_after or in_force.now)
    _end(
        action,
        State.APPROVED,
        "action.released",
        code,
        message,
        in_force,
        {},
        actor=actor,
        due_at=due_at,
        first_sent_at=None,
    )


def leave_unknown(action: Action, code: str, message: str, in_force: InForce) -> None:
    _end(
        action,
        State.UNKNOWN,
        "action.unknown",
        code,
        message,
        in_force,
        {"repeat": action.attention == Attention.UNKNOWN},
        attention=Attention.UNKNOWN,
        due_at=next_look(action, in_force.now),
    )


def close(attempt: Attempt, outcome: str, message: str, now: datetime) -> None:
    change(attempt, outcome=outcome, message=message, finished_at=now)


def next_look(action: Action, now: datetime) -> datetime:
    """Often at first, then less and less."""
    age = now - (action.first_sent_at or action.created_at)
    return now + min(max(age / 2, timedelta(seconds=2)), _MAX_TIME_BETWEEN_LOOKS)


def _end(
    action: Action,
    to: State,
    event_type: str,
    code: str,
    message: str,
    in_force: InForce,
    detail: dict[str, Any],
    actor: Actor = WORKER,
    **changes: Any,
) -> None:
    transition(
        action,
        to,
        event_type,
        in_force,
        actor=actor,
        detail={"attempt": action.attempt_count, "code": code, **detail},
        personal={"message": message},
        error={"code": code, "message": message},
        **changes,
    )


_TOO_LARGE = {"note": f"The provider's result was larger than {MAX_RESULT_BYTES // 1024} KB."}


def _bounded(value: Any, instead: Any = _TOO_LARGE) -> Any:
    return value if len(json.dumps(value)) <= MAX_RESULT_BYTES else instead
