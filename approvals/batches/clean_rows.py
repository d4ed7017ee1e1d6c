"""The rows that one decision can cover, and how a page names exactly those that it showed."""

import base64
import hashlib
import zlib
from itertools import accumulate
from typing import NamedTuple

from django.db.models import Q, QuerySet

from approvals.audit.snapshot import CHUNK
from approvals.models import Action
from approvals.models.batches import Batch, BatchRow
from approvals.values.errors import Conflict
from approvals.values.states import State

# A row with a warning, or that a rule wants looked at alone, has been set apart by the verdict.
CLEAN = Q(status=BatchRow.Status.STAGED, action__with_batch=True, action__state=State.PENDING)
_MAX_PACKED_BYTES = 200_000


class Shown(NamedTuple):
    numbers: list[int]
    # Over each row's number, and its action's id and digest.
    digest: str

    @property
    def packed(self) -> str:
        """The numbers as the gaps between them, which for 10,000 rows fit in a form."""
        gaps = (now - before for before, now in zip([0, *self.numbers], self.numbers, strict=False))
        return base64.urlsafe_b64encode(zlib.compress(",".join(map(str, gaps)).encode())).decode()


def clean_actions(batch: Batch) -> QuerySet[Action]:
    return batch.actions.filter(with_batch=True, state=State.PENDING)


def shown_now(batch: Batch) -> Shown:
    return _named(batch.rows.filter(CLEAN))


def as_shown(batch: Batch, packed: str, digest: str) -> Shown:
    """What a form says that its page showed, if those are rows of this batch with that digest."""
    try:
        text = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed), _MAX_PACKED_BYTES)
        numbers = list(accumulate(map(int, text.split(b","))))
    except (ValueError, zlib.error):
        numbers = []
    shown = _named(rows_numbered(batch, numbers[: batch.row_count]))
    if not shown.numbers or shown.digest != digest:
        raise Conflict("stale_page", "This form is not for these rows. Open the batch again.")
    return shown


def rows_numbered(batch: Batch, numbers: list[int]) -> QuerySet[BatchRow]:
    return batch.rows.filter(status=BatchRow.Status.STAGED, number__in=numbers)


def _named(rows: QuerySet[BatchRow]) -> Shown:
    numbers, digest = [], hashlib.sha256()
    named = rows.order_by("number").values_list("number", "action_id", "action__digest")
    for number, action_id, its_digest in named.iterator(CHUNK):
        numbers.append(number)
        digest.update(f"{number} {action_id} {its_digest}\n".encode())
    return Shown(numbers, digest.hexdigest())
