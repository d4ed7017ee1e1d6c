import json
from functools import cached_property
from typing import Any

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models

from approvals.models.triggers import append_only, erasable_only


class Event(models.Model):
    """One entry of the audit log. `canonical` is the record; the other columns only index it."""

    # The RFC 8785 text that is hashed. jsonb would rewrite its numbers.
    canonical = models.TextField()
    at = models.DateTimeField()
    type = models.TextField()
    actor_kind = models.TextField()
    actor = models.TextField()
    agent = models.TextField(default="")
    tool = models.TextField(default="")
    action_id = models.TextField(default="")
    target = models.TextField(default="")
    customer = models.TextField(default="")

    class Meta:
        triggers = append_only()
        indexes = [
            models.Index(fields=["at", "id"], name="event_by_time"),
            models.Index(fields=["type", "at", "id"], name="event_by_type"),
            models.Index(fields=["actor", "at", "id"], name="event_by_actor"),
            *(
                models.Index(
                    fields=[column, "at", "id"],
                    name=f"event_by_{column}",
                    condition=~models.Q(**{column: ""}),
                )
                for column in ("agent", "tool", "action_id", "target", "customer")
            ),
        ]

    @cached_property
    def detail(self) -> dict[str, Any]:
        detail: dict[str, Any] = json.loads(self.canonical)["detail"]
        return detail

    @cached_property
    def personal_detail(self) -> dict[str, Any]:
        """Empty if there was none or it is erased. For lists, use `select_related("personal")`."""
        part = getattr(self, "personal", None)
        return json.loads(part.canonical) if part else {}


class EventPersonal(models.Model):
    event = models.OneToOneField(Event, models.PROTECT, primary_key=True, related_name="personal")
    salt = models.TextField()
    canonical = models.TextField()

    class Meta:
        triggers = erasable_only()


class Unsealed(models.Model):
    """The sealer's queue. Ids commit out of order, so "above the last one" would skip events."""

    event = models.OneToOneField(
        Event, models.DO_NOTHING, primary_key=True, related_name="unsealed", db_constraint=False
    )
    # Shows that Secondkey wrote the event, and not somebody with access to the database alone.
    stamp = models.BinaryField()

    class Meta:
        triggers = [pgtrigger.Protect(name="no_update", operation=pgtrigger.Update)]


class Leaf(models.Model):
    """An event's place in the Merkle tree."""

    # No constraint, so that a leaf outlives a removed event and shows the gap.
    event = models.OneToOneField(
        Event, models.DO_NOTHING, primary_key=True, related_name="leaf", db_constraint=False
    )
    log = models.SmallIntegerField()
    index = models.BigIntegerField()
    # Its own hash, then that of each subtree it completes. Together, the leaves hold every node.
    hashes = models.BinaryField()

    class Meta:
        triggers = append_only()
        constraints = [models.UniqueConstraint(fields=["log", "index"], name="one_event_a_place")]


class Checkpoint(models.Model):
    log = models.SmallIntegerField()
    size = models.BigIntegerField()
    # The signed C2SP text. The other columns only serve the next seal.
    note = models.TextField()
    peaks = models.BinaryField()
    # The public keys that may sign the next one: two while a new key is being rolled out.
    signers = ArrayField(models.TextField())
    at = models.DateTimeField()

    class Meta:
        triggers = append_only()
        constraints = [models.UniqueConstraint(fields=["log", "size"], name="one_root_a_size")]
