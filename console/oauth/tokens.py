"""Issuing, refreshing and revoking tokens. allauth does that, and the connection keeps in step."""

from datetime import timedelta

from allauth.idp.oidc import views
from allauth.idp.oidc.adapter import get_adapter
from allauth.idp.oidc.models import Token
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from agents_api import resources
from approvals.access import connections
from approvals.models.connections import Connection, SpentRefreshToken
from approvals.values.actors import POLICY
from console.oauth.endpoints import error, for_programs

# An application that refreshes twice at once, or retries, has not been robbed.
REUSE_FORGIVEN_FOR = timedelta(minutes=1)
_PRESENTED_AS = {"authorization_code": "code", "refresh_token": "refresh_token"}


@for_programs("token")
def issue(request: HttpRequest) -> HttpResponse:
    field = _PRESENTED_AS.get(request.POST.get("grant_type", ""))
    if not field:
        return error(
            "unsupported_grant_type", "Use authorization_code or refresh_token, in a form."
        )
    if any(
        each.rstrip("/") not in resources.addresses() for each in request.POST.getlist("resource")
    ):
        return error("invalid_target", f"Tokens are for {' or '.join(resources.addresses())}.")
    secret = request.POST.get(field, "")
    if field == "refresh_token":
        return _refresh(request, secret)
    holder = _holder_of(secret)
    reply: HttpResponse = views.token(request)
    # allauth answers a code's second use by deleting the tokens of its first.
    if reply.status_code != 200 and _is_finished(holder):
        connections.end(holder, "code_refused", by=POLICY)
    return reply


@for_programs("token")
@transaction.atomic
def revoke(request: HttpRequest) -> HttpResponse:
    holder = _holder_of(request.POST.get("token", ""))
    connection = holder.select_for_update(no_key=True).first()
    # allauth would not look beyond a wrong hint, and would still answer that all is well.
    form = request.POST.copy()
    form.pop("token_type_hint", None)
    request.POST = form  # type: ignore[assignment]
    reply: HttpResponse = views.revoke(request)
    if connection and reply.status_code == 200 and _is_finished(holder):
        by = connection.agent.actor._replace(acting_for=connection.person.username)
        connections.end(holder, "revoked_by_application", by=by)
    return reply


@transaction.atomic
def _refresh(request: HttpRequest, secret: str) -> HttpResponse:
    # allauth takes no lock, so two refreshes at once would both get a new token.
    holder = _holder_of(secret)
    connection = holder.select_for_update(no_key=True).first()
    digest = get_adapter().hash_token(secret)
    if connection and _is_finished(holder):
        connections.end(holder, "lapsed", by=POLICY)
    with transaction.atomic():
        reply: HttpResponse = views.token(request)
        # allauth may have dropped the old token before it refused.
        transaction.set_rollback(reply.status_code != 200)
    if connection and reply.status_code == 200:
        SpentRefreshToken.objects.create(digest=digest, connection=connection)
    elif not connection:
        long_spent = timezone.now() - REUSE_FORGIVEN_FOR
        robbed = Connection.objects.filter(
            spent_tokens__digest=digest, spent_tokens__spent_at__lt=long_spent
        )
        connections.end(robbed, "refresh_token_reused", by=POLICY)
    return reply


def _holder_of(secret: str) -> QuerySet[Connection]:
    """The connection that a code or a token belongs to. It still finds it once that is deleted."""
    token = Token.objects.by_value(secret).filter(type__in=Token.Type.values).first()
    return Connection.objects.filter(grant_id=token.get_grant_id() if token else "")


def _is_finished(holder: QuerySet[Connection]) -> bool:
    return not connections.working().filter(pk__in=holder).exists()
