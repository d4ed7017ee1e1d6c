"""Refusals are recorded too, after the transaction that they undid."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from approvals.audit.record import record
from approvals.errors import Invalid, Refusal
from approvals.lifecycle.enforcement import recheck
from approvals.models import Action, User
from approvals.policy.menu import Caller
from approvals.redaction import is_storable, mask, storable

MOST_TEXT = 5000
_MOST_RECORDED = 8000


def record_refused_call(
    caller: Caller,
    operation: str,
    refusal: Refusal,
    *,
    tool: str = "",
    arguments: Any = None,
    action: Action | None = None,
    about: Action | None = None,
) -> None:
    """`about` is a draft that was never stored: it says whose payment the call concerned."""
    arguments = storable(arguments)
    if len(text := json.dumps(arguments)) > _MOST_RECORDED:
        arguments = text[:_MOST_RECORDED] + "…"
    record(
        "call.refused",
        actor=caller.actor,
        action=action,
        agent=caller.agent.name,
        tool=tool,
        target=about.target if about else "",
        customer=(about and about.customer_id) or caller.customer or "",
        detail={"operation": operation, "code": refusal.code, "status": refusal.status},
        personal={"message": refusal.message, "arguments": arguments},
    )


@contextmanager
def refusable(decision: str, action_id: str, by: User) -> Iterator[None]:
    """Around a person's decision."""
    try:
        yield
    except Refusal as refusal:
        if refusal.code != "not_found":
            # Whatever the refused transaction learnt, such as an expiry, was rolled back with it.
            record(
                "decision.refused",
                actor=by.actor,
                action=recheck(action_id),
                detail={"decision": decision, "code": refusal.code},
                personal={"message": refusal.message},
            )
        raise


def typed_text(text: str, name: str, *, missing: str | None = None) -> str:
    """Free text as it is stored. With `missing`, empty text is refused with that message."""
    text = text.replace("\r\n", "\n").strip()
    if not is_storable(text):
        raise Invalid("invalid_text", f"The {name} holds a NUL or a broken character. Remove it.")
    if len(text) > MOST_TEXT:
        raise Invalid(
            "invalid_text", f"The {name} has {len(text)} characters. The most is {MOST_TEXT}."
        )
    if missing and not text:
        raise Invalid(f"{name}_required", missing)
    return mask(text)
