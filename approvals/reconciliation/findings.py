"""Findings are opened by a run, resolved by a later one, or explained by a person."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.db import connection, transaction
from django.db.models import QuerySet, Subquery

from approvals.audit.links import NewLink
from approvals.audit.record import record
from approvals.audit.subjects import customers_of
from approvals.lifecycle.refusals import typed_text
from approvals.models import ConfigVersion, Event, Role, User
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.outbox.announce import announce_mismatch
from approvals.reconciliation.comparison import RECONCILER, Comparison
from approvals.values.errors import Conflict, Forbidden, NotFound
from approvals.values.money import exponent_of

ROLES = (Role.COMPLIANCE, Role.SENIOR, Role.ADMIN)


def store(comparison: Comparison, now: datetime) -> None:
    """In the caller's transaction. An explanation stands until the disagreement itself changes."""
    with connection.cursor() as cursor:
        # Runs may overlap, and must not both open the same finding.
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('secondkey.findings'))")
    new = dict(comparison.findings)
    standing = comparison.standing()
    if comparison.hourly:
        standing = standing.filter(subject__in={*new, *comparison.examined, *comparison.unlisted})
    for old in standing.select_related("action"):
        again = new.get(old.subject)
        newer_than_this_run = old.found_at > comparison.started_at
        if newer_than_this_run or (again and _difference(again) == _difference(old)):
            new.pop(old.subject, None)
        elif old.subject in comparison.examined or old.subject in comparison.unlisted:
            old.resolved_at = now
            old.save(update_fields=["resolved_at"])
            agreed = "unlisted" if old.subject in comparison.unlisted else "agreed"
            _record("reconciliation.resolved", old, how="changed" if again else agreed)
    for finding in new.values():
        finding.found_at = now
        finding.save()
        unapproved = (
            finding.kind == finding.Kind.UNAPPROVED or finding.subject in comparison.altered
        )
        _record("reconciliation.found", finding, unapproved=unapproved)
    if new:
        announce_mismatch(now)


def before_set_up() -> QuerySet[Finding]:
    """Unexplained refunds from before the first configuration, which nobody could approve here."""
    first = ConfigVersion.objects.order_by("number").values("applied_at")[:1]
    return Finding.objects.filter(
        UNEXPLAINED, kind=Finding.Kind.UNAPPROVED, action=None, happened_at__lt=Subquery(first)
    )


def explain_before_set_up(*, by: User) -> int:
    _require_role(by)
    note = {"note": "It was made before Secondkey was set up."}
    with transaction.atomic():
        earlier = list(before_set_up().select_for_update().order_by("id"))
        for finding in earlier:
            finding.explanation = _record("reconciliation.explained", finding, by, note)
        Finding.objects.bulk_update(earlier, ["explanation"], batch_size=500)
    return len(earlier)


def explain(finding_id: int, *, by: User, note: str) -> Finding:
    _require_role(by)
    note = typed_text(note, "note", missing="Write what explains it, for whoever audits this.")
    with transaction.atomic():
        finding = Finding.objects.select_for_update().filter(id=finding_id).first()
        if finding is None:
            raise NotFound("not_found", "There is no such finding.")
        if finding.explanation:
            raise Conflict("explained", f"{finding.explanation.actor} has already explained it.")
        finding.explanation = _record("reconciliation.explained", finding, by, {"note": note})
        finding.save(update_fields=["explanation"])
    return finding


def _difference(finding: Finding) -> tuple[object, ...]:
    """All that an explanation vouches for."""
    return (finding.kind, finding.message, finding.target, finding.amount, finding.currency)


def _amount(finding: Finding) -> dict[str, Any]:
    if finding.amount is None:
        return {}
    try:
        exponent = exponent_of(finding.currency)
    except ValueError:
        exponent = None
    return {"amount": finding.amount, "currency": finding.currency, "exponent": exponent}


def _require_role(person: User) -> None:
    if not person.has_role(*ROLES):
        raise Forbidden("role_required", "This needs the compliance, senior or admin role.")


def _record(
    type: str,
    finding: Finding,
    by: User | None = None,
    personal: Mapping[str, Any] | None = None,
    **detail: bool | str,
) -> Event:
    owners = customers_of(finding.target)
    return record(
        type,
        actor=by.actor if by else RECONCILER,
        action=finding.action,
        tool=finding.tool,
        target=finding.target,
        customer=owners[0] if len(owners) == 1 else "",
        # The provider may have it on another payment than its action's.
        links=[NewLink(finding.target)],
        detail={
            "finding": finding.pk,
            "kind": finding.kind,
            "connector": finding.connector,
            "subject": finding.subject,
            "message": finding.message,
            **_amount(finding),
            **detail,
        },
        personal=personal,
    )
