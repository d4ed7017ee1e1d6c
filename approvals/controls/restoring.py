"""After a restore, an action that looks unsent may have been sent since the backup."""

from django.db import transaction
from django.db.models import QuerySet

from approvals.config.active import active
from approvals.lifecycle import locks
from approvals.lifecycle.enforcement import enforce, store
from approvals.lifecycle.verdict import Verdict
from approvals.models import Action
from approvals.models.batches import BatchRow
from approvals.policy.warnings import MAYBE_SENT
from approvals.values.states import OPEN

_WARNING = {
    "code": MAYBE_SENT,
    "message": (
        "The database was restored from a backup, and this may have been carried out since that "
        "backup. Its provider cannot be asked, so look there before you approve it."
    ),
}
_ROW_REFUSED = (
    "The database was restored from a backup that was made before this row was checked. It may "
    "have been carried out since, so look at its provider before you ask for it again."
)


def in_doubt() -> QuerySet[Action]:
    """Unsent by our record, where no look-up before sending would find an earlier effect."""
    return Action.objects.filter(state__in=OPEN, first_sent_at=None, connector__in=_blind())


def return_doubtful_to_people() -> None:
    """Each needs a new approval with a written reason, even one that needed none before."""
    _refuse_unchecked_rows()
    for action_id in list(in_doubt().values_list("id", flat=True)):
        with transaction.atomic():
            in_force = locks.begin_change()
            action = locks.lock_action(action_id)
            others = [each for each in action.warnings if each["code"] != MAYBE_SENT]
            changes = {
                "warnings": [*others, _WARNING],
                "approvals_needed": max(action.approvals_needed, 1),
            }
            void = [(each, MAYBE_SENT) for each in action.approvals.filter(voided_at=None)]
            store(Verdict(None, changes, void=void), action, in_force, facts_are_new=False)
            enforce(action, in_force)


def _refuse_unchecked_rows() -> None:
    """Workers would stage them as new and clean, though nobody has asked again."""
    blind = set(_blind())
    tools = [name for name, tool in active().tools.items() if blind & set(tool.routes.values())]
    unchecked = BatchRow.objects.filter(status=BatchRow.Status.WAITING, batch__tool__in=tools)
    unchecked.update(status=BatchRow.Status.REFUSED, code=MAYBE_SENT, message=_ROW_REFUSED)


def _blind() -> list[str]:
    return [name for name, settings in active().connectors.items() if not settings.can_look_up]
