"""Compares the tables that pages and the register read with the log. No hash covers those."""

from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.db import DataError
from django.db.models import Exists, OuterRef, Prefetch, QuerySet

from approvals.audit.findings import Broken
from approvals.audit.record import MAX_LABEL_LENGTH
from approvals.audit.replay import REASON_KINDS, Approved, Decision, Replayed, replay
from approvals.audit.snapshot import CHUNK, batches
from approvals.audit.subjects import among
from approvals.audit.wording import money_in
from approvals.models import Action, Approval, Attempt, Event, Remark, User
from approvals.policy.checks import impersonal
from approvals.values.paths import joined
from approvals.values.redaction import storable

# A row's times come from the database's clock, and an event's from its writer's, a moment later.
MAX_CLOCK_GAP = timedelta(minutes=15)
MAX_BATCH_ACTIONS = 200
MAX_NAMED_ACTIONS = 5

# Tampering can leave a value of any shape, and must not stop the check from reporting.
_MALFORMED = (
    *(DataError, ValueError, LookupError, TypeError, AttributeError),
    *(OverflowError, RecursionError),
)

Names = dict[int | None, str]


class Pair(NamedTuple):
    name: str
    stored: Any
    logged: Any
    # The log's value in words. Never a personal one, since a finding is kept for good.
    shown: object = ""


def compare_actions() -> int:
    """Returns how many agree, or raises Broken. Call it inside a snapshot of a verified log."""
    _name_differences(_findings(Event.objects.all(), Action.objects.all()))
    return Action.objects.count()


def compare_some_actions(ids: Collection[str]) -> None:
    _name_differences(finding for some in batches(sorted(ids)) for finding in _findings_of(some))


def _findings_of(ids: list[str]) -> Iterator[str]:
    actions = Action.objects.filter(id__in=ids)
    # For a long list, PostgreSQL would also read the index of every staging.
    absent = set(ids) - set(actions.values_list("id", flat=True))
    return _findings(Event.objects.filter(among("action_id", absent)), actions)


def _name_differences(findings: Iterator[str]) -> None:
    named, differing = [], 0
    for finding in findings:
        differing += 1
        if differing <= MAX_NAMED_ACTIONS:
            named.append(finding)
    if differing > len(named):
        named.append(f"In all, {differing:,} actions differ from the log.")
    if named:
        raise Broken(" ".join(named))


def _findings(events: QuerySet[Event], actions: QuerySet[Action]) -> Iterator[str]:
    staged = events.filter(type="action.staged").order_by("id")
    removed = staged.filter(~Exists(Action.objects.filter(id=OuterRef("action_id"))))
    for id in removed.values_list("action_id", flat=True).iterator(CHUNK):
        yield f"Action {id} is in the log, and was removed from its table."
    names: Names = dict(User.objects.values_list("id", "username"))
    every_id = actions.order_by("created_at", "id").values_list("id", flat=True)
    for ids in batches(every_id.iterator(CHUNK), MAX_BATCH_ACTIONS):
        yield from _findings_among(ids, names)


def _findings_among(ids: list[str], names: Names) -> list[str]:
    try:
        replayed = replay(ids)
        found = [_finding(action, replayed.get(action.id), names) for action in _rows(ids)]
    except _MALFORMED:
        if len(ids) == 1:
            return [f"Action {_printable(ids[0])} was changed: its rows or events cannot be read."]
        return [finding for id in ids for finding in _findings_among([id], names)]
    return list(filter(None, found))


def _rows(ids: list[str]) -> QuerySet[Action]:
    return (
        Action.objects.filter(id__in=ids)
        .select_related("personal")
        .defer("facts", "staged_facts", "result", "undo")
        .prefetch_related(
            Prefetch("approvals", Approval.objects.order_by("id")),
            Prefetch("attempts", Attempt.objects.exclude(sent_at=None)),
            Prefetch("remarks", Remark.objects.filter(kind__in=REASON_KINDS)),
        )
        .order_by("created_at", "id")
    )


def _finding(action: Action, log: Replayed | None, names: Names) -> str:
    if not log:
        return (
            f"Action {_printable(action.id)} was added to its table: the log has no staging of it."
        )
    # That a sealed erasure covers each missing part of an event is already checked.
    if log.personal and not action.personal_part:
        return f"Action {action.id} is missing its personal part, and no erasure covers it."
    pairs = [
        *_request(action, log, names),
        *_decisions(action, log, names),
        *_outcome(action, log, names),
    ]
    differences = [
        f"{pair.name} (the log has {pair.shown})" if pair.shown else pair.name
        for pair in pairs
        if not _same(pair.stored, pair.logged)
    ]
    if not differences:
        return ""
    return f"Action {action.id} differs from the log in its {', '.join(differences)}."


def _request(action: Action, log: Replayed, names: Names) -> Iterator[Pair]:
    event, detail, personal = log.staged, log.staged["detail"], log.personal
    yield Pair(
        "amount",
        [action.amount, action.currency, action.exponent],
        [detail.get("amount"), detail.get("currency", ""), detail.get("exponent")],
        money_in(detail),
    )
    yield Pair("time of staging", action.created_at, datetime.fromisoformat(event["at"]))
    yield Pair("agent", action.agent_id, event["agent"], event["agent"])
    yield Pair("agent's owner", names.get(action.owner_id), detail["owner"])
    by_person = event["actor"] if event["actor_kind"] == "person" else None
    yield Pair("requester", names.get(action.staged_by_id), by_person)
    asker = detail.get("requested_by")
    yield Pair("person who asked for it", names.get(action.requested_by_id), asker, asker)
    editors = sorted(str(names.get(editor)) for editor in action.editors)
    yield Pair("editors", editors, logged := detail.get("editors", []), " and ".join(logged))
    yield Pair("edited arguments", action.edited, detail.get("edited", []))
    yield Pair("tool", action.tool, event["tool"], event["tool"])
    yield Pair("customer", (action.customer_id or "")[:MAX_LABEL_LENGTH], event["customer"])
    target = personal.get("target", event["target"])
    yield Pair("target", action.target[:MAX_LABEL_LENGTH], target[:MAX_LABEL_LENGTH])
    yield Pair("title", action.title, personal.get("title", detail["title"]))
    yield Pair("direction", action.incoming, detail.get("direction") == "in")
    yield Pair(
        "arguments", action.arguments, joined(detail["arguments"], personal.get("arguments"))
    )
    yield Pair("recipient", action.recipient, personal.get("recipient", ""))
    yield Pair("case", action.case, personal.get("case", {}))
    yield Pair("thread", action.thread, personal.get("thread", ""))
    yield Pair("metadata", action.metadata, personal.get("metadata", {}))
    if action.personal_part and (key := action.personal_part.idempotency_key):
        yield Pair("idempotency key", key, personal.get("idempotency_key"))
    yield Pair("predecessor", action.after_id, detail.get("after"), detail.get("after"))
    yield Pair("batch", action.batch_id, detail.get("batch"), detail.get("batch"))
    yield Pair("pinned facts", action.pinned, detail["pinned"])
    for column in ("effect", "connector", "digest"):
        yield Pair(column, getattr(action, column), detail[column])
    yield Pair("configuration version", action.config_id, detail["config_version"])
    yield Pair(
        "link to an earlier action",
        [action.amends_id, action.undo_of_id],
        [detail["amends"], detail["undo_of"]],
    )


def _decisions(action: Action, log: Replayed, names: Names) -> Iterator[Pair]:
    asked = log.assessment
    yield Pair("approvals needed", action.approvals_needed, asked["approvals_needed"])
    yield Pair("required roles", action.required_roles, asked["required_roles"])
    yield Pair("required teams", action.required_teams, asked.get("required_teams", []))
    # Earlier releases left the queue out of the log.
    if "queue" in asked:
        yield Pair("queue", action.queue, asked["queue"])
    yield Pair("rules", action.rules, asked["rules"])
    yield Pair("warnings", [warning["code"] for warning in action.warnings], asked["warnings"])
    yield Pair("checks", impersonal(action.checks), asked.get("checks", []))
    approvals = [
        Approved(
            *(names.get(row.person_id), row.given_at, row.digest, row.confirmed),
            *(names.get(row.on_behalf_of_id), row.teams, row.voided_at),
        )
        for row in action.approvals.all()
    ]
    standing = " and ".join(str(one.person) for one in log.approvals if not one.voided_at)
    yield Pair("approvals", approvals, log.approvals, standing or "none")
    decision = Decision(names.get(action.decided_by_id), action.decided_at)
    # The first release left a stopped action in the name of its last approver.
    if not _same(decision, log.stop):
        yield Pair("decision", decision, log.decision)
    yield Pair("reason code", action.reason_code, log.reason_code)
    yield Pair("reasons", [(row.kind, row.text) for row in action.remarks.all()], log.reasons)


def _outcome(action: Action, log: Replayed, names: Names) -> Iterator[Pair]:
    error = action.error or {}
    yield Pair("state", action.state, log.state, log.state)
    yield Pair("provider's reference", action.reference, log.reference)
    yield Pair("error code", error.get("code", ""), log.error_code)
    if log.cancellation is not None:
        yield Pair("reason for cancelling", error.get("message"), log.cancellation)
    yield Pair("calls", [attempt.number for attempt in action.attempts.all()], log.sent_attempts)
    takers = [names.get(attempt.person_id) for attempt in action.attempts.all()]
    if any([*takers, *log.takers]):
        yield Pair("taker", takers, log.takers, " and ".join(filter(None, log.takers)))
    yield Pair("time of sending", action.first_sent_at, log.first_sent_at)
    yield Pair("time of finishing", action.finished_at, log.finished_at)


def _same(stored: Any, logged: Any) -> bool:
    """Equal, but for what recording does to a value: masking, rounding, and another clock."""
    match stored, logged:
        case (bool(), _) | (_, bool()):
            return stored is logged
        case int() | float(), int() | float():
            return float(stored) == float(logged)
        case datetime(), datetime():
            return abs(stored - logged) <= MAX_CLOCK_GAP
        case [*_], [*_]:
            return len(stored) == len(logged) and all(map(_same, stored, logged))
        case dict(), dict():
            stored = stored if stored.keys() == logged.keys() else storable(stored)
            return stored.keys() == logged.keys() and all(
                _same(stored[name], logged[name]) for name in stored
            )
        case _, str():
            return bool(stored == logged or storable(stored) == logged)
    return stored is None and logged is None


def _printable(id: str) -> str:
    """An id that the log does not vouch for may be forged."""
    return id[:60].encode("unicode_escape").decode()
