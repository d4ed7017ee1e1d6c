"""What an application hands over about a conversation, and what it is told in return."""

from django.db import models
from django.db.models import Q

from approvals.models.actions import Action
from approvals.models.agents import Agent
from approvals.models.people import User


class Transcript(models.Model):
    """A thread's messages as they stand now. Earlier versions are in the audit log."""

    # Random, since the log keeps it for good and a thread's name may be personal.
    id = models.TextField(primary_key=True)
    # These three scope a thread, as they do an idempotency key.
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    scope = models.TextField()
    person = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    thread = models.TextField()
    version = models.IntegerField()
    # [{role, text}]
    messages = models.JSONField()
    # Without it, a digest says nothing about what was erased.
    salt = models.TextField()
    digest = models.TextField()
    updated_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["thread", "agent", "scope", "person"],
                name="one_transcript_a_thread",
                nulls_distinct=False,
            )
        ]
        indexes = [
            models.Index(fields=["scope"], name="transcript_by_scope", condition=~Q(scope=""))
        ]


class Change(models.Model):
    """An action entered a state. A trigger on `Action` writes these, and the feed reads them."""

    action = models.ForeignKey(
        Action, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    agent = models.TextField()
    scope = models.TextField()
    previous_state = models.TextField(default="")
    state = models.TextField()
    at = models.DateTimeField()
    # Its place in the agent's feed. Ids commit out of order, so the first reader gives it one.
    position = models.BigIntegerField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["agent", "position", "id"], name="change_by_agent"),
            models.Index(
                fields=["agent", "scope", "position", "id"],
                name="change_by_scope",
                condition=~Q(scope=""),
            ),
        ]
