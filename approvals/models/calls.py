"""What keeps a runaway agent from filling the audit log."""

from django.db import models


class Shown(models.Model):
    """One version of an action or a menu that an agent has seen. Seeing it again is no event."""

    mark = models.TextField(primary_key=True)


class RefusedCalls(models.Model):
    """Throttled or unauthenticated calls of a minute that has no event yet."""

    minute = models.DateTimeField()
    code = models.TextField()
    # Empty if the caller is not known.
    agent = models.TextField()
    count = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["minute", "code", "agent"], name="one_count_a_minute")
        ]
