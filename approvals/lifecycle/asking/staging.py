"""An agent asks for a write."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.db import transaction

from approvals.agents.calls import record_refused_call
from approvals.audit.record import record
from approvals.audit.serials import expect_events
from approvals.config.active import active, version
from approvals.config.resolved import Config
from approvals.lifecycle import locks, payload, pins
from approvals.lifecycle.admission import admit, budget_locks
from approvals.lifecycle.asking.tying import comes_after_the_same, resolved, tie
from approvals.lifecycle.context import ask_for_context
from approvals.lifecycle.enforcement import enforce, recheck_siblings
from approvals.lifecycle.predecessors import queue_behind
from approvals.lifecycle.transitions import enter
from approvals.models import Action, Agent
from approvals.models.batches import Batch
from approvals.models.statements import ModelQuery, Query
from approvals.models.trips import few_trips, one_trip
from approvals.policy.menu import Caller, granted_tool
from approvals.providers import calling
from approvals.tools.arguments import normalise, normalise_case
from approvals.tools.definition import Tool
from approvals.tools.first_release import stored_from
from approvals.values.errors import Forbidden, Invalid, Refusal, Unauthenticated
from approvals.values.redaction import is_storable
from approvals.values.states import Effect
from approvals.values.ties import NO_TIES, Ties

MAX_KEY_LENGTH = 255

_AGENT = ModelQuery(Agent, "WHERE own.name = $1", related=["owner"])
_KEY = Query("SELECT id FROM approvals_action WHERE key_digest = $1")


@dataclass
class Request:
    caller: Caller
    tool: str
    arguments: Any
    case: Any
    ties: Ties = NO_TIES
    batch: Batch | None = None
    key: str = ""
    # As far as it got, so that a refusal can say whose payment it concerned.
    draft: Action | None = None
    refusal_event: int | None = None

    @cached_property
    def key_digest(self) -> str:
        agent, scope = self.caller.agent.name, self.caller.customer or ""
        return payload.key_digest(agent, scope, self.key, self.caller.namespace)


def stage(
    caller: Caller,
    *,
    idempotency_key: object,
    tool: str,
    arguments: Any,
    case: Any,
    ties: Ties = NO_TIES,
) -> tuple[Action, bool]:
    """The action, and whether this call made it. A refusal does not use the key up."""
    return stage_request(Request(caller, tool, arguments, case, ties), idempotency_key)


def stage_request(request: Request, idempotency_key: object) -> tuple[Action, bool]:
    try:
        request.key = checked_key(idempotency_key)
        action, created = _stage_once(request)
        if not created:
            _replay(request, action)
    except Refusal as refusal:
        request.refusal_event = record_refused_call(
            request.caller,
            "stage",
            refusal,
            tool=request.tool,
            arguments=request.arguments,
            about=request.draft,
        ).pk
        raise
    return action, created


def checked_key(key: object) -> str:
    key = str(key).strip() if type(key) in (str, int) else ""
    if not key or len(key) > MAX_KEY_LENGTH or not is_storable(key):
        raise Refusal(
            "idempotency_key_required",
            "Send an idempotency key (the Idempotency-Key header, or idempotency_key over MCP) of "
            f"1 to {MAX_KEY_LENGTH} ordinary characters: a new one for each write, and the same "
            "one when you retry it.",
        )
    return key


def _stage_once(request: Request) -> tuple[Action, bool]:
    while True:
        with one_trip():
            earlier, config = _KEY(request.key_digest), active()
        if earlier.rows:
            return Action.objects.select_related("personal").get(id=earlier.rows[0][0]), False
        try:
            if action := _stage_new(request, config):
                return action, True
        except Refusal:
            # A twin of this request may have been accepted meanwhile, and be why this one failed.
            with transaction.atomic():
                locks.begin_change(locks.key_lock(request.key_digest))
                if not _KEY(request.key_digest).rows:
                    raise


def _stage_new(request: Request, config: Config) -> Action | None:
    """None if the key was taken or the configuration changed while the provider was asked."""
    action, tool = draft_of(request, config, case_required=True)
    with few_trips():
        begun = locks.queue_change(
            locks.key_lock(action.key_digest),
            locks.target_lock(action),
            *budget_locks(config, action),
        )
        twin, agent = _KEY(action.key_digest), _AGENT(action.agent_id)
        expect_events(1)
        ask_for_context(action, config)
        in_force = begun()
        if in_force.config.number != config.number or twin.rows:
            return None
        action.agent = _still_granted(agent.rows[0], tool)
        admission = admit(action, tool, in_force)
        queue_behind(action)
        enter(
            action,
            in_force,
            actor=request.caller.actor,
            key_hint=request.caller.key.hint if request.caller.key else "",
        )
        if action.waits_for and action.waits_for.done:
            # As if that one had ended a moment later: the agent need not tell the two apart.
            enforce(action, in_force)
    if admission.has_waiting_siblings and config.rules:
        recheck_siblings(action, in_force)
    return action


def draft_of(request: Request, config: Config, *, case_required: bool) -> tuple[Action, Tool]:
    caller = request.caller
    tool = granted_tool(config, caller, request.tool)
    if not tool.is_write:
        raise Invalid("not_a_write", f"{tool.name} is a read. Run it as one; nothing is staged.")
    pins.confirm_asked(config, tool, request.arguments)
    arguments = normalise(tool, request.arguments)
    case = normalise_case(
        request.case, required=case_required and tool.effect == Effect.IRREVERSIBLE
    )
    ties = resolved(caller, request.ties)
    connector, checked = calling.checked(
        config,
        tool,
        arguments,
        customer=caller.customer,
        recipient=caller.email or None,
        thread=ties.thread,
    )
    request.draft = payload.draft(
        id=payload.action_id(request.key_digest),
        key_digest=request.key_digest,
        agent=caller.agent,
        scope=caller.customer or "",
        tool=tool,
        connector=connector,
        arguments=arguments,
        checked=checked,
        case=case,
        recipient=caller.email,
    )
    request.draft.requested_by = caller.person
    request.draft.batch, request.draft.with_batch = request.batch, bool(request.batch)
    tie(request.draft, ties, request.key)
    return request.draft, tool


def _still_granted(agent: Agent, tool: Tool) -> Agent:
    if agent.revoked_at:
        raise Unauthenticated("invalid_key", "This agent has been revoked.")
    if tool.name not in agent.grants:
        raise Forbidden("not_granted", f"You are no longer granted {tool.name}.")
    return agent


def _replay(request: Request, action: Action) -> None:
    request.draft = action
    if differing := _difference(request, action):
        raise Invalid(
            "idempotency_key_reused",
            f"This idempotency key already staged {action.id}, which is {action.state}, with "
            f"another {differing}. If you meant that action, follow it by its id and do not stage "
            "it again. Use a new key only for a different write.",
            action_id=action.id,
        )
    record(
        "action.replayed", actor=request.caller.actor, action=action, detail={"state": action.state}
    )


def _difference(request: Request, action: Action) -> str | None:
    if request.tool != action.tool:
        return "tool"
    # Its thread and metadata only label it, and stay as they were first given.
    if not comes_after_the_same(action, request.ties):
        return "`after`"
    # By the tool as it was then, which may since have changed or gone.
    tool = version(action.config_id).tools[action.tool]
    erased = action.personal_part is None
    gone = tool.sensitive | tool.erasable if erased else frozenset()
    if not _has_same_arguments(request, action, tool, gone):
        return "set of arguments"
    # A batch's case is about the batch, and a row that is sent again may be in another.
    if request.batch or action.batch_id:
        return None
    try:
        return (
            None
            if erased or normalise_case(request.case, required=False) == action.case
            else "case"
        )
    except Invalid:
        return "case"


def _has_same_arguments(request: Request, action: Action, tool: Tool, gone: frozenset[str]) -> bool:
    with suppress(Invalid):
        both = (action.arguments, normalise(tool, request.arguments))
        kept, asked = ({k: v for k, v in each.items() if k not in gone} for each in both)
        if kept == asked:
            return True
    return action.config.stored is None and stored_from(
        tool, request.arguments, action.arguments, gone
    )
