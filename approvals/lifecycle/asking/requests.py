"""What an agent can do with an action it has staged."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from approvals.agents.calls import record_refused_call
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.refusals import typed_text
from approvals.lifecycle.transitions import cancel_because, remark, transition
from approvals.models import Action, Remark
from approvals.models.agents import CONSOLE
from approvals.models.decisions import on_request
from approvals.policy.duplicates import request_of
from approvals.policy.menu import Caller, visible_actions
from approvals.values.errors import Conflict, Refusal, no_such_action
from approvals.values.redaction import is_storable
from approvals.values.states import UNSENT, State


def find(caller: Caller, action_id: str) -> Action:
    actions = visible_actions(caller).select_related("personal")
    action = actions.filter(id=action_id.strip()).first() if is_storable(action_id) else None
    if action is None:
        raise no_such_action()
    return action


def cancel(caller: Caller, action_id: str) -> Action:
    """Withdraw what has not been sent. Cancelling twice is the same as once."""
    with _changing(caller, "cancel", action_id) as (action, in_force):
        if action.undo_of_id:
            raise Conflict("not_cancellable", "A person asked for this undo, so it is theirs.")
        if action.state in UNSENT:
            who = caller.person if caller.agent.name == CONSOLE else "The agent"
            cancel_because(action, "withdrawn", f"{who} withdrew it.", in_force, actor=caller.actor)
        elif action.state == State.SUPERSEDED:
            successor = Action.objects.get(amends=action).id
            raise Conflict(
                "not_cancellable",
                f"A reviewer replaced this action with {successor}, which may still run or may "
                "have run. Follow or cancel that one.",
                action_id=successor,
            )
        elif action.state != State.CANCELLED:
            why = "it is over" if action.done else "it may already have reached the provider"
            raise Conflict(
                "not_cancellable", f"The action is {action.state} and cannot be cancelled: {why}."
            )
    return action


def answer(caller: Caller, action_id: str, text: str) -> Action:
    """If the action was amended, the answer goes to its replacement, which is returned."""
    with _changing(caller, "answer", action_id) as (action, in_force):
        while action.state == State.SUPERSEDED:
            action = locks.lock_action(Action.objects.get(amends=action).id)
        text = typed_text(text, "answer", missing="Write an answer to the reviewer's question.")
        enforce(action, in_force)
        if action.state == State.NEEDS_INFO:
            remark(action, Remark.Kind.ANSWER, text, None, in_force.now)
            transition(
                action,
                State.PENDING,
                "action.answered",
                in_force,
                actor=caller.actor,
                personal={"answer": text},
            )
        elif not _is_a_retry(action, text):
            raise Conflict("no_question", f"No question is open: the action is {action.state}.")
    return action


def _is_a_retry(action: Action, text: str) -> bool:
    remarks = Remark.objects.filter(on_request(request_of(action.id)))
    last = remarks.filter(kind__in=[Remark.Kind.QUESTION, Remark.Kind.ANSWER]).last()
    return bool(last and last.kind == Remark.Kind.ANSWER and last.text == text)


@contextmanager
def _changing(caller: Caller, operation: str, action_id: str) -> Iterator[tuple[Action, InForce]]:
    action = None
    try:
        action = find(caller, action_id)
        with transaction.atomic():
            in_force = locks.begin_change()
            yield locks.lock_action(action.id), in_force
    except Refusal as refusal:
        record_refused_call(caller, operation, refusal, arguments={"id": action_id}, action=action)
        raise
