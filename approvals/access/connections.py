"""Applications that people have connected to agents. allauth issues and keeps their tokens."""

from collections.abc import Collection
from datetime import timedelta

from allauth.idp.oidc.models import Token
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet, Subquery
from django.db.models.fields.json import KT
from django.db.models.functions import Greatest
from django.utils import timezone

from approvals.audit.record import record
from approvals.lifecycle import locks
from approvals.models import User
from approvals.models.connections import Connection, Permit
from approvals.policy.menu import Caller
from approvals.values.actors import SCHEDULER, Actor
from approvals.values.errors import Conflict, Forbidden, Unauthenticated

# Then the person signs in again, which is when single sign-on can say that they have left.
MAX_CONNECTION_DAYS = 90
MAX_CONNECTIONS_A_PERSON = 50
_LAST_SEEN_STEP = timedelta(minutes=1)


def connect(
    person: User, agent: str, *, grant_id: str, client_id: str, client_name: str, destination: str
) -> Connection:
    """Record a consent. Tokens that belong to no connection open nothing."""
    with transaction.atomic():
        in_force = locks.begin_change()
        if not permits_in_force().filter(person=person, agent=agent).exists():
            raise Forbidden("not_permitted", "You may no longer connect to that agent.")
        if working().filter(person=person).count() >= MAX_CONNECTIONS_A_PERSON:
            raise Conflict(
                "too_many_connections",
                f"You have {MAX_CONNECTIONS_A_PERSON} connections. Revoke one from your profile.",
            )
        connection = Connection.objects.create(
            agent_id=agent,
            person=person,
            grant_id=grant_id,
            client_id=client_id,
            client_name=client_name,
            destination=destination,
            expires_at=in_force.now + timedelta(days=MAX_CONNECTION_DAYS),
        )
        _record("connection.made", connection, person.actor)
    return connection


def caller_of(secret: str, resources: Collection[str]) -> Caller | None:
    """The holder of an access token for one of these resources. None if it is no such token."""
    tokens = Token.objects.by_value(secret).filter(type=Token.Type.ACCESS_TOKEN)
    token = tokens.select_related("user").first()
    if token is None:
        return None
    if not any(each.rstrip("/") in resources for each in token.get_resources()):
        raise Unauthenticated("invalid_token", "This token was issued for another address.")
    found = _open().filter(grant_id=token.get_grant_id())
    connection = found.select_related("agent").first()
    if connection is None or not token.is_valid():
        raise Unauthenticated(
            "token_expired", "This token has ended. Refresh it, or connect again."
        )
    now = timezone.now()
    if connection.last_seen_at is None or now - connection.last_seen_at > _LAST_SEEN_STEP:
        Connection.objects.filter(pk=connection.pk).update(last_seen_at=now)
    return Caller(connection.agent, None, person=token.user)


def permits_in_force() -> QuerySet[Permit]:
    """To connect applications."""
    return Permit.objects.filter(person__is_active=True, agent__revoked_at=None, tools=None)


def working() -> QuerySet[Connection]:
    """Those whose application can still get a token."""
    renewing = Q(type=Token.Type.REFRESH_TOKEN) | Q(
        type=Token.Type.AUTHORIZATION_CODE, data__claimed=False
    )
    tokens = Token.objects.valid().alias(grant=KT("data__grant_id"))
    theirs = tokens.filter(renewing, user=OuterRef("person"), grant=OuterRef("grant_id"))
    return _open().filter(Exists(theirs))


def agent_last_seen() -> Greatest:
    """To annotate agents with their last call, by a key or by a connection."""
    seen = Connection.objects.filter(agent=OuterRef("pk"), last_seen_at__isnull=False)
    latest = seen.order_by("-last_seen_at").values("last_seen_at")[:1]
    return Greatest(Max("keys__last_seen_at"), Subquery(latest))


@transaction.atomic
def end(connections: QuerySet[Connection], code: str, *, by: Actor) -> int:
    """End those that are still open, and give their number. `code` says why."""
    ending = connections.filter(ended_at=None).select_related("person").order_by("id")
    ended = list(ending.select_for_update(of=["self"], no_key=True))
    for connection in ended:
        connection.ended_at = timezone.now()
        connection.save(update_fields=["ended_at"])
        connection.spent_tokens.all().delete()
        Token.objects.filter(user=connection.person, data__grant_id=connection.grant_id).delete()
        _record("connection.ended", connection, by, code=code)
    return len(ended)


def end_lapsed() -> None:
    lapsed = Connection.objects.filter(~Exists(working().filter(pk=OuterRef("pk"))))
    end(lapsed, "lapsed", by=SCHEDULER)


def _open() -> QuerySet[Connection]:
    permit = permits_in_force().filter(agent=OuterRef("agent"), person=OuterRef("person"))
    return Connection.objects.filter(Exists(permit), ended_at=None, expires_at__gt=timezone.now())


def _record(type: str, connection: Connection, by: Actor, **detail: str) -> None:
    record(
        type,
        actor=by,
        agent=connection.agent_id,
        detail={
            "connection": connection.pk,
            "person": connection.person.username,
            "client_id": connection.client_id,
            "destination": connection.destination,
            **detail,
        },
        personal={"client_name": connection.client_name},
    )
