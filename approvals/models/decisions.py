"""What people and workers add to an action."""

import pgtrigger
from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q
from django.db.models.functions import Coalesce

from approvals.models.actions import Action
from approvals.models.people import User
from approvals.models.triggers import OUTSIDE_ERASURE, erasable_only, kept


class Approval(models.Model):
    action = models.ForeignKey(Action, models.PROTECT, related_name="approvals")
    person = models.ForeignKey(User, models.PROTECT, related_name="approvals", db_index=False)
    # Who was away, if it was given as their deputy.
    on_behalf_of = models.ForeignKey(
        User, models.PROTECT, null=True, related_name="+", db_index=False
    )
    # Those that it can count for. A team that is joined later adds nothing to it.
    teams = ArrayField(models.TextField(), default=list, db_default=[])
    digest = models.TextField()
    # Which of the action's `confirm` steps the person went through.
    confirmed = models.JSONField(default=list)
    given_at = models.DateTimeField()
    voided_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["action", "person"], condition=Q(voided_at=None), name="approves_once"
            ),
            models.UniqueConstraint(
                "action",
                Coalesce("on_behalf_of", "person"),
                condition=Q(voided_at=None),
                name="counts_once",
            ),
        ]
        indexes = [
            models.Index(fields=["person", "given_at"], name="approval_by_person"),
            models.Index(fields=["given_at"], name="approval_by_time"),
            models.Index(
                fields=["on_behalf_of", "given_at"],
                name="approval_by_cover",
                condition=Q(on_behalf_of__isnull=False),
            ),
        ]
        triggers = [
            *kept(),
            pgtrigger.ReadOnly(name="only_voided", exclude=["voided_at"]),
            pgtrigger.Protect(
                name="stays_void",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__voided_at__isnull=False),
            ),
        ]


class Attempt(models.Model):
    """A worker's or a person's turn at an action, committed before anything goes out."""

    class Outcome(models.TextChoices):
        SUCCEEDED = "succeeded"
        SUBMITTED = "submitted"
        FAILED = "failed"
        NOT_SENT = "not_sent"
        UNKNOWN = "unknown"

    action = models.ForeignKey(Action, models.PROTECT, related_name="attempts", db_index=False)
    number = models.IntegerField()
    worker = models.TextField()
    # Who took it to carry out by hand, if it was not a worker.
    person = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    started_at = models.DateTimeField()
    # Committed just before the call. Without it, this attempt surely sent nothing.
    sent_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    outcome = models.TextField(choices=Outcome.choices, default="")
    # The provider's or the network's words, with contact details redacted.
    message = models.TextField(default="")

    class Meta:
        ordering = ["number"]
        constraints = [models.UniqueConstraint(fields=["action", "number"], name="one_claim")]
        indexes = [models.Index(fields=["started_at"], name="attempt_by_time")]
        triggers = [
            *kept(),
            pgtrigger.Protect(
                name="finished_is_final",
                operation=pgtrigger.Update,
                condition=pgtrigger.Condition(f"OLD.finished_at IS NOT NULL AND {OUTSIDE_ERASURE}"),
            ),
        ]


def on_request(first_id: str) -> Q:
    """Remarks on a request and on its amendments, whose ids extend its own."""
    return Q(action=first_id) | Q(action__id__startswith=f"{first_id}-")


class Remark(models.Model):
    """Free text about an action. Agents see rejections, questions, answers and what is `shared`."""

    class Kind(models.TextChoices):
        REJECTION = "rejection"
        QUESTION = "question"
        ANSWER = "answer"
        APPROVAL = "approval"
        AMENDMENT = "amendment"
        SETTLEMENT = "settlement"
        NOTE = "note"

    action = models.ForeignKey(Action, models.PROTECT, related_name="remarks")
    kind = models.TextField(choices=Kind.choices)
    # Null for the agent.
    author = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", db_index=False)
    text = models.TextField()
    # Set on a reason for lowering. Those from the first release were written in private.
    shared = models.BooleanField(default=False, db_default=False)
    created_at = models.DateTimeField()

    class Meta:
        ordering = ["id"]
        triggers = erasable_only()
