"""What staging would do now. Nothing is staged and nothing is reserved."""

from dataclasses import dataclass, field
from typing import Any, Literal

from django.db import transaction

from approvals.agents.calls import record_refused_call, worth_keeping
from approvals.audit.record import record
from approvals.config.active import active
from approvals.connectors.protocol import Checked
from approvals.lifecycle import locks, payload
from approvals.lifecycle.admission import admit
from approvals.lifecycle.asking.staging import Request, draft_of
from approvals.lifecycle.predecessors import predecessor_of
from approvals.models import Action
from approvals.policy.checks import flagged
from approvals.policy.menu import Caller
from approvals.tools.definition import Tool
from approvals.values.errors import Forbidden, Invalid, Refusal
from approvals.values.money import Money
from approvals.values.states import State
from approvals.values.ties import NO_TIES, Ties

# Stands in for the evidence that a case would bring, where there is no case yet.
_SOME_EVIDENCE: dict[str, Any] = {"evidence": [{}]}


@dataclass(frozen=True)
class Preview:
    outcome: Literal["refused", "applied", "reviewed"]
    why: str
    code: str = ""
    title: str = ""
    approvals_needed: int = 0
    rules: list[str] = field(default_factory=list)
    warnings: list[dict[str, str]] = field(default_factory=list)
    # What is left to give: by the hook's balance in minor units, or by `available` in the tool's.
    refundable: int | None = None
    available: Any = None


def preview(
    caller: Caller, *, tool: str, arguments: Any, case: Any = None, ties: Ties = NO_TIES
) -> Preview:
    """A refusal is an answer. Only a provider that cannot be asked raises."""
    request = Request(caller, tool, arguments, case, ties)
    try:
        result = _try_out(*draft_of(request, active(), case_required=False))
    except (Forbidden, Invalid) as refusal:
        result = _refused(refusal)
    except Refusal as refusal:
        record_refused_call(caller, "preview", refusal, tool=tool, arguments=arguments)
        raise
    draft = request.draft
    record(
        "call.previewed",
        actor=caller.actor,
        agent=caller.agent.name,
        tool=tool,
        about=draft,
        customer=caller.customer or "",
        detail={"outcome": result.outcome, "code": result.code, "rules": result.rules},
        personal={
            "arguments": draft.arguments if draft else worth_keeping(arguments),
            "message": result.why,
        },
    )
    return result


def foresee(
    caller: Caller, tool: Tool, arguments: dict[str, Any], connector: str, checked: Checked
) -> Preview:
    """What policy would say, for a read that has the facts already and records itself."""
    action = payload.draft(
        id="",
        key_digest="",
        agent=caller.agent,
        scope=caller.customer or "",
        tool=tool,
        connector=connector,
        arguments=arguments,
        checked=checked,
        case=_SOME_EVIDENCE,
        recipient=caller.email,
    )
    action.thread = caller.thread
    try:
        return _try_out(action, tool)
    except (Forbidden, Invalid) as refusal:
        return _refused(refusal)


def _refused(refusal: Refusal) -> Preview:
    left: dict[str, Any] = {name: refusal.extra.get(name) for name in ("refundable", "available")}
    return Preview("refused", refusal.message, refusal.code, **left)


def _left(action: Action, tool: Tool, left: int | None) -> dict[str, Any]:
    if left is not None and tool.money and tool.money.available:
        return {"available": tool.money.write(Money.of(left, action.currency))}
    return {"refundable": left}


def _try_out(action: Action, tool: Tool) -> Preview:
    with transaction.atomic():
        in_force = locks.begin_change()
        admission = admit(action, tool, in_force)
    rules = [rule["name"] for rule in action.rules]
    count = action.approvals_needed
    why = "It would be applied with no review."
    if count:
        why = f"It would wait for {'one person' if count == 1 else f'{count} people'} to approve."
    if rules:
        why += f" Rules that apply: {', '.join(rules)}."
    if names := [check["name"] for check in flagged(action.checks)]:
        why += f" Checks that it does not pass: {', '.join(names)}."
    if (first := predecessor_of(action)) and first.state != State.SUCCEEDED:
        fate = "be cancelled, since it follows" if first.done else "also wait for"
        why += f" It would {fate} {first.id}, whose state is {first.state}."
    if in_force.paused(action):
        why += " Writes are paused, so it would not run until they resume."
    return Preview(
        outcome="reviewed" if count else "applied",
        why=why,
        title=action.title,
        approvals_needed=count,
        rules=rules,
        warnings=[
            {name: warning[name] for name in ("code", "message", "action_id") if name in warning}
            for warning in action.warnings
        ],
        **_left(action, tool, admission.left),
    )
