from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.triggers import append_only, kept


class ConfigVersion(models.Model):
    """A configuration file as it was applied. The highest number is in force."""

    number = models.IntegerField(primary_key=True)
    source = models.TextField()
    # The finished value, as JSON. Format 1 stored none.
    stored = models.TextField(null=True)  # noqa: DJ001
    digest = models.TextField()
    file_name = models.TextField()
    # Where the file was, since the paths in it start there.
    folder = models.TextField(default="", db_default="")
    # In the console, one admin proposes, and the one who agrees applies. Empty from a shell.
    proposed_by = models.TextField(default="", db_default="")
    applied_by = models.TextField()
    applied_at = models.DateTimeField(default=timezone.now)

    class Meta:
        triggers = append_only()


class PauseQuerySet(models.QuerySet["Pause"]):
    def in_force(self) -> "PauseQuerySet":
        return self.filter(ended_at=None)


class Pause(models.Model):
    class Scope(models.TextChoices):
        ALL = "all"
        AGENT = "agent"
        TOOL = "tool"

    scope = models.TextField(choices=Scope.choices)
    name = models.TextField(default="")
    reason = models.TextField()
    started_by = models.TextField()
    started_at = models.DateTimeField()
    ended_by = models.TextField(default="")
    ended_at = models.DateTimeField(null=True)

    objects = PauseQuerySet.as_manager()

    class Meta:
        triggers = kept()
        constraints = [
            models.UniqueConstraint(
                fields=["scope", "name"], condition=Q(ended_at=None), name="one_pause_in_force"
            )
        ]

    @property
    def subject(self) -> str:
        return "everything" if self.scope == self.Scope.ALL else f"{self.scope} {self.name}"
