from django.db import models


class Heartbeat(models.Model):
    """When a process last showed that it works."""

    # "scheduler", or the queue that a worker serves.
    kind = models.TextField()
    name = models.TextField()
    seen_at = models.DateTimeField()
    reaches_redis = models.BooleanField(db_default=True, default=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["kind", "name"], name="one_heartbeat")]


class PeriodicJob(models.Model):
    """Lets any number of schedulers start a job once in each period."""

    name = models.TextField(primary_key=True)
    next_at = models.DateTimeField()


class ProviderFailure(models.Model):
    """A read, check, look-up or listing that got no usable answer. A send has its `Attempt`."""

    connector = models.TextField()
    at = models.DateTimeField(db_index=True)
    problem = models.TextField()
    # When the process that met this failure next had an answer.
    answered_at = models.DateTimeField(null=True)
