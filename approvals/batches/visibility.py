"""Who may see a batch, and which of its rows, when queues are confined to teams."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.agents.batch_view import no_such_batch
from approvals.config.resolved import Config
from approvals.models import Action, User
from approvals.models.batches import Batch, BatchRow
from approvals.policy.visibility import may_work_on, outside_queue, visible_to
from approvals.values.states import UNSENT


def batches_for(person: User, config: Config) -> QuerySet[Batch]:
    """A batch is where the rows that are decided with it are. Whoever sent it can follow it."""
    if not (visible := visible_to(person, config)):
        return Batch.objects.all()
    rows = Action.objects.filter(batch=OuterRef("pk"))
    hidden = rows.exclude(visible)
    has_one_to_see = Exists(rows.filter(visible)) | ~Exists(hidden)
    return Batch.objects.filter(
        Q(requested_by=person) | (~Exists(hidden.filter(with_batch=True)) & has_one_to_see)
    )


def rows_for(batch: Batch, person: User, config: Config) -> QuerySet[BatchRow]:
    if person.pk == batch.requested_by_id:
        return batch.rows.all()
    return batch.rows.filter(visible_to(person, config, through="action"))


def require_access(person: User, batch: Batch, config: Config) -> None:
    """Before a person decides or stops it. One that is hidden is, to them, not there."""
    if not config.confined:
        return
    if not batches_for(person, config).filter(pk=batch.pk).exists():
        raise no_such_batch()
    together = batch.actions.filter(with_batch=True, state__in=UNSENT)
    for queue in together.values_list("queue", flat=True).distinct():
        if not may_work_on(person, queue, config):
            raise outside_queue(queue, config)
