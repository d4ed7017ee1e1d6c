"""What batches hold beside their actions: rows that were never staged, and the sender's case."""

import json
import re
from collections.abc import Collection, Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q, QuerySet, TextField
from django.db.models.functions import Cast

from approvals.audit.snapshot import batches
from approvals.models import Action, EventPersonal
from approvals.models.batches import Batch, BatchRow

_IDS_IN_A_PATTERN = 300


def patterns_for(ids: Collection[str]) -> Iterator[str]:
    """Regular expressions that between them find any of these ids as a whole string of JSON."""
    for some in batches(sorted(ids), _IDS_IN_A_PATTERN):
        spelt = "|".join(re.escape(json.dumps(id, ensure_ascii=False)[1:-1]) for id in some)
        # Arguments that were too long to keep are stored as text, with their quotes escaped.
        yield rf'"(?:{spelt})\\?"'


def unstaged_rows() -> QuerySet[BatchRow]:
    """Those that still hold what was asked: refused, or not checked yet."""
    return BatchRow.objects.filter(item__isnull=False)


def rows_naming(customer: str, ids: Collection[str]) -> QuerySet[BatchRow]:
    """One that was stopped before its turn was never traced to anyone, so its text is searched."""
    theirs = Q(batch__scope=customer)
    for pattern in patterns_for({customer, *ids}):
        theirs |= Q(text__regex=pattern)
    return unstaged_rows().alias(text=Cast("item", TextField())).filter(theirs)


def due_rows(cutoff: datetime) -> QuerySet[BatchRow]:
    """A row with a refusal in the log goes when that event's personal part does."""
    refusal = EventPersonal.objects.filter(event=OuterRef("refusal_event"))
    return unstaged_rows().filter(~Exists(refusal), batch__finished_at__lt=cutoff)


def emptied_batches() -> QuerySet[Batch]:
    """A batch's name and case may be about any of its rows, so they go with the last of them."""
    rows = BatchRow.objects.filter(batch=OuterRef("pk"))
    return Batch.objects.exclude(personal={}).filter(
        ~Exists(Action.objects.filter(batch=OuterRef("pk"), personal__isnull=False)),
        ~Exists(rows.filter(Q(item__isnull=False) | Q(action__personal__isnull=False))),
    )


def forget_rows(
    rows: Collection[int], events: Collection[int], actions: Collection[str], message: str
) -> None:
    """After these events and actions have lost their personal parts."""
    erased = unstaged_rows().filter(Q(id__in=rows) | Q(refusal_event__in=events))
    touched = {
        *erased.values_list("batch", flat=True),
        *BatchRow.objects.filter(action__in=actions).values_list("batch", flat=True),
    }
    erased.update(item=None, message=message)
    emptied_batches().filter(id__in=touched).update(personal={})
