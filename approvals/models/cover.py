from datetime import datetime

import pgtrigger
from django.db import models
from django.db.models import F, Q

from approvals.models.people import User
from approvals.models.triggers import kept


def running_at(moment: datetime) -> Q:
    return Q(ended_at=None, starts_at__lte=moment, ends_at__gt=moment)


class Cover(models.Model):
    """A period in which a deputy may decide in the place of someone who is away."""

    absent = models.ForeignKey(User, models.PROTECT, related_name="absences")
    deputy = models.ForeignKey(User, models.PROTECT, related_name="covers")
    starts_at = models.DateTimeField()
    ends_at = models.DateTimeField()
    # Set if it was ended early.
    ended_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.CheckConstraint(name="cover_is_by_another", condition=~Q(deputy=F("absent"))),
            models.CheckConstraint(name="cover_lasts", condition=Q(ends_at__gt=F("starts_at"))),
        ]
        triggers = [
            *kept(),
            pgtrigger.ReadOnly(name="only_ended", exclude=["ended_at"]),
            pgtrigger.Protect(
                name="stays_ended",
                operation=pgtrigger.Update,
                condition=pgtrigger.Q(old__ended_at__isnull=False),
            ),
        ]
