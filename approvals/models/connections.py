"""Who may use an agent, and the applications that they have connected."""

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.agents import Agent
from approvals.models.people import User


class Permit(models.Model):
    """This person may connect applications to this agent or, if it is the console, ask there."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="permits", db_index=False)
    person = models.ForeignKey(User, models.PROTECT, related_name="permits")
    # What they may ask for in the console. Null on any other agent, whose grants say it.
    tools = ArrayField(models.TextField(), null=True)
    given_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    given_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "person"], name="one_permit")]


class Connection(models.Model):
    """One consent: an application acts as an agent, for a person. allauth keeps its tokens."""

    agent = models.ForeignKey(Agent, models.PROTECT, related_name="connections")
    person = models.ForeignKey(User, models.PROTECT, related_name="connections")
    # allauth's name for the consent, which each of its tokens carries.
    grant_id = models.TextField(unique=True)
    client_id = models.TextField(db_index=True)
    # What the application calls itself. Nobody has checked it.
    client_name = models.TextField()
    # The scheme and host to which the consent was sent.
    destination = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    last_seen_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["expires_at"], name="connection_open", condition=Q(ended_at=None))
        ]


class SpentRefreshToken(models.Model):
    """Remembered, since one that turns up again has been copied."""

    digest = models.TextField(primary_key=True)
    connection = models.ForeignKey(Connection, models.CASCADE, related_name="spent_tokens")
    spent_at = models.DateTimeField(default=timezone.now)
