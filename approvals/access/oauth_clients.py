"""Anyone may register an application, so those that nobody has connected do not pile up."""

from datetime import timedelta

from allauth.idp.oidc.models import Client, Token
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from approvals.access import connections
from approvals.models.connections import Connection

MAX_UNUSED_CLIENTS = 1000
UNUSED_KEPT_FOR = timedelta(days=1)
# An application remembers its registration, and uses it when its person connects again.
DISCONNECTED_KEPT_FOR = timedelta(days=90)


def drop_surplus() -> None:
    """The oldest make way. Refusing the newest would let a flood lock everyone out for a day."""
    surplus = _unused().order_by("-created_at").values("id")[MAX_UNUSED_CLIENTS:]
    Client.objects.filter(id__in=surplus).delete()


def tidy_connections() -> None:
    connections.end_lapsed()
    Token.objects.expired().delete()
    _unused().filter(created_at__lt=timezone.now() - UNUSED_KEPT_FOR).delete()


def _unused() -> QuerySet[Client]:
    lately = Q(ended_at=None) | Q(ended_at__gt=timezone.now() - DISCONNECTED_KEPT_FOR)
    used = Connection.objects.filter(lately, client_id=OuterRef("id"))
    unused: QuerySet[Client] = Client.objects.filter(~Exists(used))
    return unused
