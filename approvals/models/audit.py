"""Work done on the audit log: stored exports, erasures, and the results of its checks."""

import uuid

from django.db import models
from django.utils import timezone

from approvals.models.agents import Customer
from approvals.models.people import User


class Export(models.Model):
    """A large export. A worker writes it, and any web server can hand it out."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        READY = "ready"
        FAILED = "failed"
        REMOVED = "removed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    requested_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    # An `ExportRequest`, as JSON.
    request = models.JSONField()
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    state = models.TextField(choices=State.choices, default=State.QUEUED)
    # Counts claims, so that a worker that was given up for lost cannot store its file.
    attempt = models.IntegerField(default=0)
    updated_at = models.DateTimeField(default=timezone.now)
    rows_done = models.BigIntegerField(default=0)
    rows_total = models.BigIntegerField(null=True)
    size = models.BigIntegerField(null=True)
    # Why it failed or was removed.
    message = models.TextField(default="")

    @property
    def in_progress(self) -> bool:
        return self.state in (self.State.QUEUED, self.State.RUNNING)


class ExportChunk(models.Model):
    export = models.ForeignKey(Export, models.CASCADE, related_name="chunks", db_index=False)
    number = models.IntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["export", "number"], name="one_chunk")]


class LogCheck(models.Model):
    """The latest outcome of one of the scheduled jobs. Their history is in the log."""

    class Kind(models.TextChoices):
        # Of the whole log, and of what is new in it.
        VERIFY = "verify"
        HOURLY = "hourly"
        COPY = "copy"

    kind = models.TextField(primary_key=True, choices=Kind.choices)
    at = models.DateTimeField()
    passed = models.BooleanField()
    message = models.TextField()
    # Signed: how far the last check of this kind that passed had come.
    progress = models.TextField(default="", db_default="")


class Erasure(models.Model):
    """A request to erase a customer's personal details. It waits while they have open actions."""

    customer = models.ForeignKey(Customer, models.PROTECT, related_name="erasures")
    requested_by = models.TextField()
    # A ticket or a case number. It is kept for good.
    reference = models.TextField()
    requested_at = models.DateTimeField(default=timezone.now)
    done_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["customer"], condition=models.Q(done_at=None), name="one_erasure_waiting"
            )
        ]
