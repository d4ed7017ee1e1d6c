from django.db import models


class SentForm(models.Model):
    """A console form that is being answered or was answered, so that a repeat changes nothing."""

    # Keyed digests of all that was sent, and of the rendering of the page that it was sent from.
    digest = models.TextField(primary_key=True)
    page = models.TextField(db_index=True)
    # Encrypted under a key that only the same request gives. Null while the first is running,
    # and empty once it is no longer kept.
    reply = models.BinaryField(null=True)
    reply_expires_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField()
