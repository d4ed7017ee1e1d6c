from django.db import models


class Drift(models.Model):
    """A tool in force whose upstream no longer says what was pinned. It is withheld meanwhile.

    The row goes when the definition changes back or a configuration is applied. The log keeps both.
    """

    tool = models.TextField(primary_key=True)
    connector = models.TextField()
    # The operation as it was last seen, as JSON. Empty if the upstream no longer offers it.
    seen = models.TextField()
    # Its fingerprint, or empty likewise.
    pin = models.TextField()
    since = models.DateTimeField()
