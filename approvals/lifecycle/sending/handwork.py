"""A person carries an approved write out by hand. Taking it is a worker's send in all but name."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction

from approvals.connectors.protocol import Outcome
from approvals.lifecycle import locks
from approvals.lifecycle.deciding.decisions import decider
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.lifecycle.sending import outcomes
from approvals.lifecycle.sending.attempts import hand_over
from approvals.lifecycle.sending.leases import Lease, lease_for
from approvals.models import Action, Attempt, User
from approvals.models.statements import change
from approvals.providers.calling import provider_words
from approvals.values.errors import Conflict, Forbidden, Invalid, no_such_action
from approvals.values.states import State

MAX_REFERENCE_LENGTH = 255
MAX_REASON_LENGTH = 1000


def take(action_id: str, *, by: User) -> Action:
    """From here on it may have happened, so nobody else is ever given it unasked."""
    with refusable("take", action_id, by):
        seen = _found(action_id)
        if seen.state != State.APPROVED:
            raise _not_free(seen)
        lease = lease_for(seen, by)
        if not isinstance(lease, Lease):
            now = _found(action_id)
            if lease is None or now.state == State.EXECUTING:
                raise _not_free(now)
            raise Conflict(lease.code, f"It cannot be taken now. {lease.message}")
        if stop := hand_over(lease):
            raise Conflict(stop.code, f"Do not carry it out. {stop.message}")
    return _found(action_id)


def record_done(action_id: str, *, by: User, reference: str) -> Action:
    with _as_its_taker("complete", action_id, by) as (action, attempt, in_force):
        missing = "Give the reference that the other system shows for it."
        reference = " ".join(_typed(reference, "reference", missing, MAX_REFERENCE_LENGTH).split())
        # Whatever a senior made of the silence, the taker knows that it was done.
        is_given_up = action.state == State.FAILED and (action.error or {}).get("code") == "settled"
        if not is_given_up:
            _require_open(action)
        _end(action, attempt, Outcome("succeeded", reference), by, in_force)
    return action


def record_failed(action_id: str, *, by: User, reason: str) -> Action:
    with _as_its_taker("fail", action_id, by) as (action, attempt, in_force):
        missing = "Say why it failed. The agent is told."
        reason = _typed(reason, "reason", missing, MAX_REASON_LENGTH)
        _require_open(action)
        _end(action, attempt, Outcome("failed", message=reason), by, in_force)
    return action


def hand_back(action_id: str, *, by: User) -> Action:
    """Its taker has done nothing with it, so it can wait for someone again."""
    with _as_its_taker("return", action_id, by) as (action, attempt, in_force):
        if action.state != State.EXECUTING:
            raise Conflict("too_late", "It can no longer be handed back. Record what happened.")
        message = "Whoever took it handed it back untouched."
        outcomes.close(attempt, Attempt.Outcome.NOT_SENT, message, in_force.now)
        outcomes.release(action, "handed_back", message, in_force, timedelta(), actor=by.actor)
        change(action, assignee=None, assigned_until=None)
    return action


def taking_of(action: Action) -> Attempt | None:
    """The attempt in which a person was given it, unless they handed it back."""
    if not action.first_sent_at:
        return None
    taken = action.attempts.filter(number=action.attempt_count, person__isnull=False)
    return taken.exclude(sent_at=None).select_related("person").first()


@contextmanager
def _as_its_taker(verb: str, action_id: str, by: User) -> Iterator[tuple[Action, Attempt, InForce]]:
    with refusable(verb, action_id, by), transaction.atomic():
        in_force = locks.begin_change()
        action = locks.lock_action(action_id)
        decider(by)
        if not (attempt := taking_of(action)):
            raise Conflict("not_taken", "Nobody has taken this. Take it before you carry it out.")
        if attempt.person_id != by.pk:
            raise Forbidden("not_yours", f"{attempt.person} took this, and says how it ended.")
        yield action, attempt, in_force


def _end(action: Action, attempt: Attempt, outcome: Outcome, by: User, in_force: InForce) -> None:
    # An attempt that lapsed stays lapsed.
    if not attempt.finished_at:
        outcomes.close(attempt, outcome.status, provider_words(outcome.message), in_force.now)
    outcomes.accept(action, outcome, in_force, source="hand", actor=by.actor)


def _require_open(action: Action) -> None:
    if not action.is_in(State.EXECUTING, State.UNKNOWN):
        raise Conflict(
            "already_recorded",
            f"It is already recorded as {action.state}. If that is wrong, add a note and tell "
            "a senior.",
        )


def _typed(text: str, name: str, missing: str, most: int) -> str:
    text = typed_text(text, name, missing=missing)
    if len(text) > most:
        raise Invalid("invalid_text", f"The {name} has {len(text)} characters. The most is {most}.")
    return text


def _found(action_id: str) -> Action:
    if action := Action.objects.select_related("personal").filter(id=action_id).first():
        return action
    raise no_such_action()


def _not_free(action: Action) -> Conflict:
    attempt = action.attempts.filter(number=action.attempt_count).select_related("person").first()
    if attempt and attempt.person and action.is_in(State.EXECUTING, State.UNKNOWN):
        return Conflict("already_taken", f"{attempt.person} has taken this already.")
    state = action.state.replace("_", " ")
    return Conflict("not_takeable", f"It cannot be taken just now: it is {state}. Look again.")
