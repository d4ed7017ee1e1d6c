"""Changes to the configuration that are made in the console."""

import hashlib
import json

import pgtrigger
from django.db import models
from django.db.models import Q
from django.utils import timezone

from approvals.models.controls import ConfigVersion
from approvals.models.people import User
from approvals.models.triggers import kept


class ConfigChange(models.Model):
    """A whole new text, and the version that it was made from."""

    base = models.ForeignKey(ConfigVersion, models.PROTECT, related_name="+", db_index=False)
    text = models.TextField()
    # Operations to pin that the base does not, or not so, by connector and name. It is JSON as
    # text, since `jsonb` would reorder a schema's properties.
    definitions = models.TextField(default="{}")

    class Meta:
        abstract = True

    @property
    def digest(self) -> str:
        """A form carries it, so that a button acts on exactly what its page showed."""
        whole = json.dumps([self.base_id, self.text, self.definitions])
        return hashlib.sha256(whole.encode()).hexdigest()


class ConfigDraft(ConfigChange):
    """What an admin is working on. Nobody else sees it."""

    author = models.OneToOneField(User, models.PROTECT, primary_key=True, related_name="+")


class ConfigProposalQuerySet(models.QuerySet["ConfigProposal"]):
    def waiting(self) -> "ConfigProposalQuerySet":
        return self.filter(outcome="", expires_at__gt=timezone.now())


class ConfigProposal(ConfigChange):
    class Outcome(models.TextChoices):
        AGREED = "agreed"
        DECLINED = "declined"
        WITHDRAWN = "withdrawn"
        # Another version came into force, or its proposer stopped being an admin.
        OVERTAKEN = "overtaken"

    reason = models.TextField()
    proposed_by = models.ForeignKey(User, models.PROTECT, related_name="+", db_index=False)
    proposed_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    outcome = models.TextField(choices=Outcome.choices, default="")
    closed_by = models.TextField(default="")
    closed_at = models.DateTimeField(null=True)
    # Why it was declined or overtaken.
    answer = models.TextField(default="")
    version = models.OneToOneField(
        ConfigVersion, models.PROTECT, null=True, related_name="proposal"
    )

    objects = ConfigProposalQuerySet.as_manager()

    class Meta:
        triggers = [
            *kept(),
            pgtrigger.ReadOnly(
                name="change_is_fixed", fields=["base", "text", "definitions", "proposed_by"]
            ),
        ]
        indexes = [
            models.Index(fields=["expires_at"], condition=Q(outcome=""), name="proposal_waiting")
        ]

    @property
    def is_waiting(self) -> bool:
        return not self.outcome and self.expires_at > timezone.now()
