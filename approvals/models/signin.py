"""How people get in, and the changes to their access that wait for a second admin."""

from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.agents import Agent
from approvals.models.people import User


class SignInCounter(models.Model):
    """The table of Django's database cache, in which sign-in attempts are counted."""

    cache_key = models.CharField(max_length=255, primary_key=True)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)


class SignInLink(models.Model):
    """A one-time link that sets a password. The latest stays, to say how the person got in."""

    person = models.OneToOneField(User, models.PROTECT, primary_key=True, related_name="link")
    digest = models.TextField(unique=True)
    # Of the code that a second admin holds. Empty if one admin alone made the link.
    code_digest = models.TextField(default="")
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)


class AccessRequestQuerySet(models.QuerySet["AccessRequest"]):
    def waiting(self) -> "AccessRequestQuerySet":
        return self.filter(closed_at=None, expires_at__gt=timezone.now())

    def about(self, person: User) -> "AccessRequestQuerySet":
        """Their roles, limits, account or sign-in. Who owns an agent is a separate matter."""
        return self.filter(person=person, agent=None)


class AccessRequest(models.Model):
    """A change that would let `person` approve more, asked for by one admin."""

    person = models.ForeignKey(User, models.PROTECT, related_name="+")
    # Set if the request is to relieve `person` of owning this agent.
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="+")
    new_owner = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    # The person's standing: roles, limits, active. Both follow any change that is made meanwhile.
    before = models.JSONField()
    after = models.JSONField()
    # Agreeing removes the person's password and second factors, and makes this link work.
    resets_sign_in = models.BooleanField(default=False)
    link_digest = models.TextField(default="")
    asked_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    asked_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)

    objects = AccessRequestQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["expires_at"], condition=Q(closed_at=None), name="request_waiting")
        ]
