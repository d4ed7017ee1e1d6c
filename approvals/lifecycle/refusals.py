"""A person's refused decision is recorded too, after the transaction that it undid."""

from collections.abc import Iterator
from contextlib import contextmanager

from approvals.audit.record import record
from approvals.config.active import active
from approvals.lifecycle.enforcement import recheck
from approvals.models import Action, User
from approvals.policy.visibility import require_access
from approvals.values.errors import Invalid, NotFound, Refusal
from approvals.values.redaction import is_storable, mask

MAX_TEXT_LENGTH = 5000


@contextmanager
def refusable(decision: str, action_id: str, by: User) -> Iterator[None]:
    """Around a person's decision. Nobody makes one in a queue that is closed to them."""
    try:
        _require_access(action_id, by)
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


def _require_access(action_id: str, by: User) -> None:
    config = active()
    if config.confined and is_storable(action_id):
        for action in Action.objects.filter(id=action_id):
            try:
                require_access(User.objects.get(pk=by.pk), action, config)
            except NotFound:
                record("queue.access_refused", actor=by.actor, action=action)
                raise


def typed_text(text: str, name: str, *, missing: str | None = None) -> str:
    """Free text as it is stored. With `missing`, empty text is refused with that message."""
    text = text.replace("\r\n", "\n").strip()
    if not is_storable(text):
        raise Invalid("invalid_text", f"The {name} holds a NUL or a broken character. Remove it.")
    if len(text) > MAX_TEXT_LENGTH:
        raise Invalid(
            "invalid_text", f"The {name} has {len(text)} characters. The most is {MAX_TEXT_LENGTH}."
        )
    if missing and not text:
        raise Invalid(f"{name}_required", missing)
    return mask(text)
