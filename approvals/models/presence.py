from django.db import models

from approvals.models.people import User


class Presence(models.Model):
    """The action that each person last had on screen."""

    person = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    # Not a foreign key, which would make a page wait for the lock that a decision holds.
    action_id = models.TextField()
    seen_at = models.DateTimeField()
