"""How each webhook and channel is doing."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.db.models import Count, Q

from approvals.config.delivery_tables import WebhookSettings
from approvals.config.resolved import Config
from approvals.models.outbox import TROUBLED, Delivery, Receiver
from approvals.outbox.receivers import Settings, configured, is_gone


@dataclass(frozen=True)
class Standing:
    receiver: Receiver
    # None for one that was removed from the configuration and left undelivered messages behind.
    settings: Settings | None
    waiting: int
    troubled: int
    last_test: Delivery | None
    # Why the oldest message that was tried and still waits has not arrived.
    problem: str

    @property
    def kind(self) -> str:
        return self.receiver.key.partition(":")[0]

    @property
    def name(self) -> str:
        return self.receiver.key.partition(":")[2]

    @property
    def is_gone(self) -> bool:
        return is_gone(self.receiver, self.settings)

    @property
    def host(self) -> str:
        """The rest of the address is for those who may read the configuration."""
        if isinstance(self.settings, WebhookSettings):
            return urlsplit(self.settings.url).netloc
        return ""


def standings(config: Config) -> list[Standing]:
    """In five queries, none of which reads a delivered message other than a test."""
    settings = configured(config)
    waiting, troubled = (
        dict(Delivery.objects.filter(which).values_list("receiver").annotate(Count("id")))
        for which in (Q(state=Delivery.State.WAITING), TROUBLED)
    )
    tests = Delivery.objects.filter(event=Delivery.TEST).order_by("receiver", "-id")
    last_tests = {test.receiver: test for test in tests.distinct("receiver")}
    failing = Delivery.objects.filter(state=Delivery.State.WAITING).exclude(problem="")
    oldest = failing.order_by("receiver", "id").distinct("receiver")
    problems = dict(oldest.values_list("receiver", "problem"))
    rows = Receiver.objects.in_bulk()
    return [
        Standing(
            rows.get(key) or Receiver(key=key),
            settings.get(key),
            waiting.get(key, 0),
            troubled.get(key, 0),
            last_tests.get(key),
            problems.get(key, ""),
        )
        for key in {**settings, **troubled}
    ]
