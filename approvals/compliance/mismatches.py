"""What reconciliation found that shows a provider to have paid what nobody approved."""

from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.models import Event
from approvals.models.reconciliation import UNEXPLAINED, Finding


def paid_without_approval(
    since: datetime, before: datetime, departures: QuerySet[Event]
) -> list[Event]:
    """Those sent, paid or found in the period. A later explanation does not undo the payment."""
    found = Event.objects.filter(type="reconciliation.found", at__gte=since).exclude(action_id="")
    paid = Finding.objects.filter(happened_at__gte=since, happened_at__lt=before)
    in_period = found.filter(
        Q(at__lt=before)
        | Exists(departures.filter(action_id=OuterRef("action_id")))
        | Exists(paid.filter(action=OuterRef("action_id")))
    )
    return [event for event in in_period.order_by("id") if event.detail["unapproved"]]


def others_open(listed: list[Event], repeated: list[str]) -> int:
    """Of any period, since one that nobody has explained may yet prove to be an exception."""
    return (
        Finding.objects.filter(UNEXPLAINED)
        .exclude(id__in=[event.detail["finding"] for event in listed])
        .exclude(kind=Finding.Kind.REPEATED, action__in=repeated)
        .count()
    )
