import json

from django.db import models
from django.db.models import Q

from approvals.models.actions import Action
from approvals.models.events import Event
from approvals.models.triggers import append_only, kept

UNEXPLAINED = Q(resolved_at=None, explanation=None)


class Reconciliation(models.Model):
    """One comparison of a provider's list with our actions, for one tool."""

    class Result(models.TextChoices):
        COMPARED = "compared"
        NO_LIST = "no_list"
        FAILED = "failed"

    connector = models.TextField()
    tool = models.TextField()
    since = models.DateTimeField()
    until = models.DateTimeField()
    # It listed what was new, and left the rest to the daily run.
    hourly = models.BooleanField(default=False, db_default=False)
    started_by = models.TextField()
    finished_at = models.DateTimeField()
    result = models.TextField(choices=Result.choices)
    problem = models.TextField(default="")
    listed = models.IntegerField(default=0)
    # Actions that took a new state on the provider's word.
    updated = models.IntegerField(default=0)
    unexplained = models.IntegerField(default=0)
    # With no list, actions are looked up in turns. The next run goes on after this id.
    polled_to = models.TextField(default="")

    class Meta:
        indexes = [models.Index(fields=["connector", "tool", "id"], name="reconciliation_latest")]
        triggers = append_only()

    def __str__(self) -> str:
        if self.result == self.Result.COMPARED:
            how = f"{self.listed:,} at the provider"
        else:
            how = f"not compared ({self.problem.rstrip('.')})"
        return (
            f"{self.tool} at {self.connector}: {how}, {self.updated:,} updated here, "
            f"{self.unexplained:,} to explain."
        )


class Finding(models.Model):
    """One way in which a provider's books and ours disagree."""

    class Kind(models.TextChoices):
        UNAPPROVED = "unapproved", "Nobody approved it here"
        MISSING = "missing", "Missing at the provider"
        DIFFERS = "differs", "Differs"
        REPEATED = "repeated", "Done more than once"

    connector = models.TextField()
    tool = models.TextField()
    kind = models.TextField(choices=Kind.choices)
    # The provider's reference, or the action's id when the provider has nothing.
    subject = models.TextField()
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="findings")
    target = models.TextField()
    amount = models.BigIntegerField(null=True)
    currency = models.TextField(default="")
    happened_at = models.DateTimeField(null=True)
    message = models.TextField()
    found_at = models.DateTimeField()
    # When a later run saw the two sides agree.
    resolved_at = models.DateTimeField(null=True)
    # The note is in this event's personal part, where erasure reaches it.
    explanation = models.ForeignKey(
        Event, models.PROTECT, null=True, related_name="+", db_index=False
    )

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["connector", "tool", "subject"],
                condition=Q(resolved_at=None),
                name="one_standing_finding",
            )
        ]
        indexes = [models.Index(fields=["id"], condition=UNEXPLAINED, name="finding_unexplained")]
        triggers = kept()

    @property
    def note(self) -> str:
        """For lists, use `select_related("explanation__personal")`."""
        personal = getattr(self.explanation, "personal", None)
        return str(json.loads(personal.canonical)["note"]) if personal else ""
