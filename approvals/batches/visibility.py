"""Who may see a batch, and which of its rows, when queues are confined to teams."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from approvals.agents.batch_view import latest, no_such_batch
from approvals.config.resolved import Config
from approvals.models import Action, User
from approvals.models.batches import Batch, BatchRow
from approvals.policy.visibility import may_see, may_work_on, outside_queue, visible_to
from approvals.values.states import UNSENT, State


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
    if not (visible := visible_to(person, config, through="action")):
        return batch.rows.all()
    rows = batch.rows.filter(visible)
    # A row is shown as what a reviewer put in its place, which a rule may have confined.
    changed = rows.filter(action__state=State.SUPERSEDED).select_related("action")
    queues = {row.pk: latest(row.action).queue for row in changed if row.action}
    hidden = {queue for queue in set(queues.values()) if not may_see(person, queue, config)}
    return rows.exclude(pk__in=[pk for pk, queue in queues.items() if queue in hidden])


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
