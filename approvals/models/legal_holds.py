from django.db import models
from django.db.models import Q

from approvals.models.actions import Action
from approvals.models.triggers import kept


class LegalHold(models.Model):
    """Keeps a customer's or an action's personal parts from retention and from erasure."""

    # One of these two. A guest goes by the id of their payment.
    customer = models.TextField(default="")
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="+", db_index=False)
    # The matter that it is for. It is kept for good.
    reference = models.TextField()
    placed_by = models.TextField()
    placed_at = models.DateTimeField()
    released_by = models.TextField(default="")
    released_at = models.DateTimeField(null=True)

    class Meta:
        triggers = kept()
        constraints = [
            models.CheckConstraint(
                name="holds_one_thing",
                condition=Q(customer="", action__isnull=False) | Q(~Q(customer=""), action=None),
            )
        ]

    @property
    def subject(self) -> str:
        return self.action_id or self.customer
