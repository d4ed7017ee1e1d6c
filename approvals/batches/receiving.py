"""Take a batch in. Its rows are only stored here, and checked in the background."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from django.db import transaction
from django.utils.crypto import salted_hmac

from approvals.agents.calls import refusals_recorded
from approvals.audit.record import record
from approvals.audit.snapshot import batches
from approvals.config.active import active
from approvals.lifecycle import locks, payload
from approvals.lifecycle.asking.staging import checked_key
from approvals.lifecycle.asking.tying import resolved
from approvals.models.batches import Batch, BatchRow
from approvals.policy.menu import Caller, granted_tool
from approvals.runtime.clock import database_now
from approvals.runtime.wake import wake
from approvals.tools.arguments import normalise_case
from approvals.tools.storability import unstorable
from approvals.values.errors import Invalid, Refusal, TooLarge
from approvals.values.redaction import excerpt, storable
from approvals.values.states import Effect
from approvals.values.ties import NO_TIES, Ties

MAX_BATCH_ROWS = 10_000
MAX_NAME_LENGTH = 200


class Item(NamedTuple):
    idempotency_key: object
    arguments: Any
    # In place of the batch's, for this row.
    case: Any = None
    # Its row in a spreadsheet. By default, its place among the items.
    number: int | None = None


def receive(
    caller: Caller,
    *,
    idempotency_key: object,
    tool: str,
    case: Any,
    items: Sequence[Item],
    name: str = "",
    ties: Ties = NO_TIES,
) -> tuple[Batch, bool]:
    """The batch, and whether this call made it. A refusal does not use the key up."""
    with refusals_recorded(caller, "stage_batch", tool=tool):
        key = checked_key(idempotency_key)
        items = _checked(items)
        key_digest = payload.key_digest(
            caller.agent.name, caller.customer or "", key, f"batch:{caller.namespace}"
        )
        digest = _digest_of(tool, case, items)
        with transaction.atomic():
            locks.take([locks.key_lock(key_digest)])
            if earlier := Batch.objects.filter(key_digest=key_digest).first():
                return _replayed(earlier, digest, caller), False
            ties = resolved(caller, ties)
            batch = Batch.objects.create(
                id=payload.action_id(key_digest).replace("act_", "bat_", 1),
                key_digest=key_digest,
                digest=digest,
                agent=caller.agent,
                key=caller.key,
                scope=caller.customer or "",
                requested_by=caller.person,
                tool=tool,
                row_count=len(items),
                created_at=(now := database_now()),
                due_at=now,
                personal={
                    "name": excerpt(storable(name), MAX_NAME_LENGTH),
                    "case": _case_for(caller, tool, case, items),
                    "email": caller.email,
                    "thread": ties.thread,
                    "metadata": ties.metadata,
                },
            )
            for rows in batches(_rows(batch, items)):
                BatchRow.objects.bulk_create(rows)
            record(
                "batch.received",
                actor=caller.actor,
                agent=caller.agent.name,
                tool=tool,
                target=batch.id,
                customer=batch.scope,
                detail={"rows": len(items), "digest": digest},
            )
            wake("secondkey.tend_batch", batch.id, queue="background")
    return batch, True


def _checked(items: Sequence[Item]) -> list[Item]:
    """Each with a clean key and a number. What is wrong with its arguments refuses only its row."""
    if not items:
        raise Invalid("invalid_batch", "A batch needs at least one item.")
    if len(items) > MAX_BATCH_ROWS:
        raise TooLarge(
            "too_large",
            f"A batch may have at most {MAX_BATCH_ROWS:,} rows, and this has {len(items):,}. "
            "Split it.",
        )
    checked = []
    for place, item in enumerate(items, 1):
        number = item.number or place
        try:
            key = checked_key(item.idempotency_key)
        except Refusal:
            raise Invalid(
                "idempotency_key_required",
                f"Row {number} needs an idempotency_key of its own, of 1 to 255 ordinary "
                "characters. It is what keeps the row from being carried out twice.",
            ) from None
        checked.append(item._replace(idempotency_key=key, number=number))
    return checked


def _digest_of(tool: str, case: Any, items: list[Item]) -> str:
    """Without the rows' numbers, which an empty line in a file would shift."""
    digest = salted_hmac(
        "secondkey.batch", json.dumps([tool, case], sort_keys=True), None, algorithm="sha256"
    )
    for item in items:
        digest.update(json.dumps(item[:3], sort_keys=True).encode())
    return digest.hexdigest()


def _replayed(batch: Batch, digest: str, caller: Caller) -> Batch:
    if batch.digest != digest:
        raise Invalid(
            "idempotency_key_reused",
            f"This idempotency key already made the batch {batch.id}, with another tool, case or "
            "set of items. If you meant that batch, follow it by its id. Use a new key only for "
            "a different one.",
            batch_id=batch.id,
        )
    record("batch.replayed", actor=caller.actor, agent=batch.agent_id, target=batch.id)
    return batch


def _case_for(caller: Caller, name: str, case: Any, items: list[Item]) -> dict[str, Any]:
    """What would refuse every row refuses the batch."""
    tool = granted_tool(active(), caller, name)
    if not tool.is_write:
        raise Invalid("not_a_write", f"{tool.name} is a read. Run it as one; nothing is staged.")
    is_needed = tool.effect == Effect.IRREVERSIBLE and not all(item.case for item in items)
    return normalise_case(case, required=is_needed)


def _rows(batch: Batch, items: list[Item]) -> Iterator[BatchRow]:
    for key, arguments, case, number in items:
        assert number is not None
        row = BatchRow(batch=batch, number=number, item={"idempotency_key": key})
        # Staging would refuse these too, but a card number must not be stored even until then.
        problems = [
            *unstorable(arguments, "arguments", secrets_too=True),
            *unstorable(case, "case", secrets_too=False),
        ]
        if problems:
            row.status, row.code = BatchRow.Status.REFUSED, "invalid_arguments"
            row.message = storable("{}: {}.".format(*problems[0]))
        else:
            row.item |= {"arguments": arguments} | ({"case": storable(case)} if case else {})
        yield row
