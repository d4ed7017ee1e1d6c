from django.db import models

from approvals.models.events import Event
from approvals.models.triggers import erasable_only


class Link(models.Model):
    """What is known of one id: another name for it, the payment it is part of, and whose it is.

    A row with none of these only says that its event concerns the id. Rows may repeat, since a
    unique constraint would make one writer wait for another.
    """

    # Null for what a provider said in its list, or when it was asked whose a payment is.
    event = models.ForeignKey(
        Event, models.DO_NOTHING, null=True, related_name="+", db_constraint=False, db_index=False
    )
    target = models.TextField()
    alias = models.TextField(default="")
    payment = models.TextField(default="")
    customer = models.TextField(default="")

    class Meta:
        triggers = erasable_only()
        indexes = [
            models.Index(fields=["target"], name="link_by_target"),
            *(
                models.Index(
                    fields=[column], name=f"link_by_{column}", condition=~models.Q(**{column: ""})
                )
                for column in ("alias", "payment", "customer")
            ),
        ]
