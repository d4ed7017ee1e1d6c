"""Takes personal parts out, for an erasure or for retention. Every proof stays whole."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pgtrigger
from django.db import connection
from django.db.models import Exists, OuterRef

from approvals.audit.entries import PARTS_ERASED
from approvals.audit.record import STAGED, record
from approvals.audit.sealing import ensure_sealed
from approvals.audit.snapshot import batches
from approvals.audit.subjects import among
from approvals.compliance.held_batches import forget_rows
from approvals.config.active import version
from approvals.lifecycle import locks
from approvals.models import (
    Action,
    ActionPersonal,
    Attempt,
    Event,
    EventPersonal,
    Remark,
)
from approvals.models.links import Link
from approvals.models.threads import Transcript
from approvals.models.triggers import ERASING
from approvals.policy.checks import impersonal
from approvals.values.actors import Actor

ERASED = "The details were erased."
# As many digests as fit in one cell of a spreadsheet.
PARTS_AN_EVENT = 400


def lock_removals() -> None:
    """Taken first, also to place a hold: once that commits, nothing that it keeps is removed."""
    locks.take(["removals"])


def remove(
    actions: Sequence[Action],
    parts: Mapping[int, str],
    transcripts: Collection[str],
    *,
    after: Event,
    by: Actor,
    known_ids: Collection[str] = (),
    batch_rows: Collection[int] = (),
) -> None:
    """Actions and transcripts are locked, `parts` are digests by event, and `after` says why."""
    last, ids = after, [action.id for action in actions]
    for digests in batches(parts.values(), PARTS_AN_EVENT):
        last = record(PARTS_ERASED, actor=by, customer=after.customer, detail={"parts": digests})
    _allow_erasing(str(last.id))
    for events in batches(parts):
        EventPersonal.objects.filter(event__in=events).delete()
    _forget_mistaken_ids(list(parts), known_ids)
    ActionPersonal.objects.filter(action__in=ids).delete()
    Remark.objects.filter(action__in=ids).delete()
    with pgtrigger.ignore("approvals.Attempt:finished_is_final"):
        Attempt.objects.filter(action__in=ids).exclude(message="").update(message="")
    forget_rows(batch_rows, list(parts), ids, ERASED)
    Transcript.objects.filter(id__in=transcripts).delete()
    staged = {it.action_id: it for it in Event.objects.filter(among("action_id", ids), type=STAGED)}
    with pgtrigger.ignore("approvals.Action:payload_is_fixed"):
        for action in actions:
            columns = _impersonal(action) | _as_logged(action, staged.get(action.id))
            Action.objects.filter(id=action.id).update(**columns)
    _allow_erasing("")
    # In this transaction, so that no check ever sees the parts gone and their erasure unsealed.
    ensure_sealed(last.id)


def _forget_mistaken_ids(events: list[int], known_ids: Collection[str]) -> None:
    """What an agent gave as an id can be any text, such as a name."""
    of_an_event = Event.objects.filter(target=OuterRef("target")).exclude(target="")
    asked_for = Link.objects.filter(event__in=events, alias="", payment="", customer="")
    asked_for.exclude(target__in=known_ids).filter(
        ~Exists(of_an_event), ~Exists(Action.objects.filter(id=OuterRef("target")))
    ).delete()


def _as_logged(action: Action, staged: Event | None) -> dict[str, Any]:
    """The payload without its erasable values, which is what the log keeps of it for good."""
    if staged is None:
        return {}
    return {
        "title": staged.detail["title"],
        "public_arguments": staged.detail["arguments"],
        "target": staged.target,
        "alias": action.alias if staged.target else "",
    }


def _impersonal(action: Action) -> dict[str, Any]:
    return {
        "facts": _kept_of(action.facts, action),
        "staged_facts": _kept_of(action.staged_facts, action),
        "warnings": [{**warning, "message": ERASED} for warning in action.warnings],
        "checks": impersonal(action.checks),
        "error": action.error and {"code": action.error.get("code"), "message": ERASED},
        "provider_url": "",
        "thread": "",
        "result": None,
        "undo": None,
    }


def _kept_of(facts: dict[str, Any], action: Action) -> dict[str, Any]:
    try:
        return version(action.config_id).tools[action.tool].hook.kept_after_erasure(facts)
    except ValueError:
        return {}


def _allow_erasing(event_id: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config(%s, %s, true)", [ERASING, event_id])
