"""Which of a batch's rows wait with it, and which need a look of their own."""

from dataclasses import replace
from typing import Any

from approvals.config.resolved import Config
from approvals.models import Action
from approvals.policy.rules import Requirements, Subject, evaluate
from approvals.values.states import State


def row_columns(
    action: Action, wanted: dict[str, Any], asked: Requirements, subject: Subject, config: Config
) -> dict[str, Any]:
    """For a row that is new or waiting. Page after page of bulk approval would dodge its batch."""
    stays = action.with_batch and not _needs_its_own_look(action, wanted, asked, subject, config)
    return {"bulk": False, "with_batch": stays}


def _needs_its_own_look(
    action: Action, wanted: dict[str, Any], asked: Requirements, subject: Subject, config: Config
) -> bool:
    if not wanted["approvals_needed"]:
        return False
    if wanted["warnings"] or action.state == State.NEEDS_INFO:
        return True
    # What only the batch's total brings in is met by the decision on the batch.
    if subject.batch_total and (asked.confirm or asked.forbids_bulk):
        asked = evaluate(config, replace(subject, batch_total=0))
    return bool(asked.confirm) or asked.forbids_bulk
