"""Events about a batch as a whole. Each row has its own, as any action does."""

from collections.abc import Mapping
from typing import Any

from approvals.audit.record import record
from approvals.models import Event
from approvals.models.batches import Batch
from approvals.values.actors import Actor


def record_about(
    batch: Batch, type: str, actor: Actor, detail: Mapping[str, Any] | None = None
) -> Event:
    """They hold nothing personal. A person's reason is kept with each row that it was given for."""
    return record(
        type,
        actor=actor,
        agent=batch.agent_id,
        tool=batch.tool,
        target=batch.id,
        customer=batch.scope,
        detail=detail,
    )
