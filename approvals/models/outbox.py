"""Messages on their way out. The rows only point at actions: the words are made when sending."""

from datetime import timedelta
from uuid import uuid4

from django.contrib.postgres.fields import ArrayField
from django.db import models
from django.db.models import Q

from approvals.models.actions import Action


class Kind(models.TextChoices):
    WEBHOOK = "webhook"
    NOTIFICATION = "notification"


class Receiver(models.Model):
    """How one configured webhook or channel is doing. One worker at a time sends to it."""

    # "webhook:ledger"
    key = models.TextField(primary_key=True)
    lease = models.UUIDField(null=True)
    # The end of a worker's lease, or of a rest after it could not be reached.
    busy_until = models.DateTimeField(null=True)
    woken_at = models.DateTimeField(null=True)
    delivered_at = models.DateTimeField(null=True)
    failures_in_a_row = models.IntegerField(default=0)
    # The address that answered 410 Gone, until a retry or a test that arrives.
    gone_url = models.TextField(db_default="", default="")
    # What decides when notifications turn into a digest.
    window_ends_at = models.DateTimeField(null=True)
    sent_in_window = models.IntegerField(default=0)

    @staticmethod
    def key_of(kind: Kind, name: str) -> str:
        return f"{kind}:{name}"


# A message that has failed this often, or was given up, is shown to people.
FAILURES_BEFORE_NOTICE = 3
TROUBLED = ~Q(event="test") & (
    Q(state="given_up") | Q(state="waiting", attempts__gte=FAILURES_BEFORE_NOTICE)
)
KEPT_FOR = timedelta(days=30)


class Delivery(models.Model):
    class State(models.TextChoices):
        WAITING = "waiting"
        DELIVERED = "delivered"
        GIVEN_UP = "given_up", "Given up"
        # No longer worth sending, or dismissed by a person.
        DROPPED = "dropped"

    # The events that concern no action.
    TEST = "test"
    MISMATCH = "mismatch"
    TOOL_CHANGED = "tool_changed"
    PROPOSAL = "proposal"

    # The same on every attempt, so that a receiver can tell a repeat.
    message_id = models.UUIDField(default=uuid4)
    # Not a foreign key: queueing a message must never wait for the worker that holds the receiver.
    receiver = models.TextField()
    event = models.TextField()
    action = models.ForeignKey(Action, models.PROTECT, null=True, related_name="+", db_index=False)
    # Set if it tells of a whole batch, or stands for all of that batch's rows with this event.
    batch = models.ForeignKey("Batch", models.PROTECT, null=True, related_name="+", db_index=False)
    previous_state = models.TextField(default="")
    created_at = models.DateTimeField()

    state = models.TextField(choices=State.choices, default=State.WAITING)
    due_at = models.DateTimeField()
    give_up_at = models.DateTimeField()
    attempts = models.IntegerField(default=0)
    # Why it has not arrived. The body of a webhook's reply is never kept.
    problem = models.TextField(default="")
    # Digests of the channel's recipients who have it already. A retry leaves them out.
    reached = ArrayField(models.TextField(), db_default=[], default=list)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["receiver", "due_at"],
                condition=Q(state="waiting"),
                name="delivery_due",
            ),
            models.Index(
                fields=["receiver", "id"], condition=Q(state="waiting"), name="delivery_in_order"
            ),
            models.Index(fields=["batch"], condition=Q(batch__isnull=False), name="delivery_batch"),
            models.Index(fields=["id"], condition=TROUBLED, name="delivery_troubled"),
            models.Index(
                fields=["receiver", "id"], condition=Q(event="test"), name="delivery_test"
            ),
            models.Index(
                fields=["finished_at"],
                condition=Q(finished_at__isnull=False),
                name="delivery_by_finish",
            ),
        ]

    @property
    def kind(self) -> str:
        return self.receiver.partition(":")[0]

    @property
    def name(self) -> str:
        return self.receiver.partition(":")[2]

    @property
    def public_id(self) -> str:
        return f"msg_{self.message_id.hex}"

    @property
    def is_test(self) -> bool:
        return self.event == self.TEST
