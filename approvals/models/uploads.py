from django.db import models

from approvals.models.batches import Batch
from approvals.models.controls import ConfigVersion
from approvals.models.people import User


class Upload(models.Model):
    """A spreadsheet's rows, kept while its uploader looks them over. The file is never stored."""

    id = models.TextField(primary_key=True)
    person = models.ForeignKey(User, models.PROTECT, related_name="+")
    tool = models.TextField()
    # The one under which its amounts were read.
    config = models.ForeignKey(ConfigVersion, models.PROTECT, related_name="+", db_index=False)
    file_digest = models.TextField()
    name = models.TextField()
    # {case, rows, columns, notes}. Empty once a batch holds the rows.
    content = models.JSONField()
    batch = models.ForeignKey(Batch, models.PROTECT, null=True, related_name="+", db_index=False)
    expires_at = models.DateTimeField()
