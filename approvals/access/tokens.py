"""From a bearer secret to a caller. Only digests of keys and tokens are stored."""

import hashlib
import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils import timezone

from approvals.agents.calls import record_refused_call
from approvals.audit.record import record
from approvals.models import AgentKey, Customer, CustomerToken
from approvals.models.statements import ModelQuery
from approvals.policy.menu import Caller
from approvals.providers.calling import MAX_ID_LENGTH
from approvals.values.errors import Forbidden, Invalid, Refusal, Unauthenticated
from approvals.values.redaction import excerpt, storable_text
from approvals.values.ties import checked_metadata, checked_thread

KEY_PREFIX = "sk2k_"
TOKEN_PREFIX = "sk2t_"
DEFAULT_TTL_SECONDS = 900
MAX_TTL_SECONDS = 24 * 3600
_LAST_SEEN_STEP = timedelta(minutes=1)

_KEY = ModelQuery(AgentKey, "WHERE own.digest = $1", related=["agent"])
_TOKEN = ModelQuery(CustomerToken, "WHERE own.digest = $1", related=["key__agent"])


def new_secret(prefix: str) -> tuple[str, str]:
    """A secret and its digest. At 192 random bits, a fast hash is enough."""
    secret = prefix + secrets.token_hex(24)
    return secret, _digest(secret)


def authenticate(secret: str) -> Caller:
    secret, now = secret.strip(), timezone.now()
    caller = _by_token(secret, now) if secret.startswith(TOKEN_PREFIX) else _by_key(secret)
    key = caller.key
    assert key is not None
    if caller.agent.revoked_at or (key.expires_at and key.expires_at <= now):
        raise Unauthenticated("invalid_key", "This key has been revoked. Ask an admin for one.")
    if key.last_seen_at is None or now - key.last_seen_at > _LAST_SEEN_STEP:
        AgentKey.objects.filter(id=key.pk).update(last_seen_at=now)
    return caller


def mint(
    caller: Caller,
    *,
    customer: str,
    email: str = "",
    tools: Iterable[str] | None = None,
    ttl_seconds: int | None = None,
    thread: object = None,
    metadata: object = None,
) -> tuple[str, datetime]:
    """A short-lived token that is confined to one customer."""
    customer, email = customer.strip(), (email or "").strip()
    names = None if tools is None else sorted(set(tools))
    ttl = DEFAULT_TTL_SECONDS if ttl_seconds is None else ttl_seconds
    try:
        _check_mint(caller, customer, email, names, ttl)
        ties = {"thread": checked_thread(thread), "metadata": checked_metadata(metadata)}
    except Refusal as refusal:
        record_refused_call(caller, "mint_token", refusal, arguments={"tools": names})
        raise
    secret, digest = new_secret(TOKEN_PREFIX)
    expires_at = timezone.now() + timedelta(seconds=ttl)
    with transaction.atomic():
        assert caller.key is not None
        Customer.ensure(customer)
        CustomerToken.objects.create(
            digest=digest,
            key=caller.key,
            customer_id=customer,
            email=email,
            tools=names,
            expires_at=expires_at,
            **ties,
        )
        record(
            "token.minted",
            actor=caller.actor,
            agent=caller.agent.name,
            customer=customer,
            detail={"tools": names, "expires_at": expires_at.isoformat()},
            personal={name: value for name, value in {"email": email, **ties}.items() if value},
        )
    return secret, expires_at


def forget_expired_tokens() -> None:
    """Kept for a day, so that their holders are told that they expired."""
    CustomerToken.objects.filter(expires_at__lt=timezone.now() - timedelta(days=1)).delete()


def _by_key(secret: str) -> Caller:
    key = _KEY(_digest(secret)).first
    if key is None:
        raise _unknown()
    return Caller(key.agent, key)


def _by_token(secret: str, now: datetime) -> Caller:
    token = _TOKEN(_digest(secret)).first
    if token is None:
        raise _unknown()
    if token.expires_at <= now:
        raise Unauthenticated("token_expired", "This token has expired. Mint a new one.")
    tools = None if token.tools is None else frozenset(token.tools)
    return Caller(
        token.key.agent,
        token.key,
        token.customer_id,
        token.email,
        tools,
        thread=token.thread,
        metadata=token.metadata,
    )


def _unknown() -> Unauthenticated:
    return Unauthenticated(
        "invalid_key", "This key is not known. Send it whole, as Authorization: Bearer KEY."
    )


def _check_mint(
    caller: Caller, customer: str, email: str, tools: list[str] | None, ttl: int
) -> None:
    if not caller.is_host:
        raise Forbidden("cannot_mint", "Only the key of a per-customer agent mints tokens.")
    if not 0 < len(customer) <= MAX_ID_LENGTH or storable_text(customer) != customer:
        raise Invalid(
            "invalid_arguments",
            f"customer: give the provider's id for the customer, in 1 to {MAX_ID_LENGTH} ordinary "
            "characters, and never a card number.",
        )
    if email:
        try:
            validate_email(email)
        except ValidationError:
            raise Invalid("invalid_arguments", "email: must be one email address.") from None
    if not 1 <= ttl <= MAX_TTL_SECONDS:
        raise Invalid("invalid_arguments", f"ttl_seconds: must be from 1 to {MAX_TTL_SECONDS}.")
    for name in set(tools or ()) - set(caller.agent.grants):
        raise Forbidden(
            "not_granted",
            f"A token can only narrow your grants: you lack {excerpt(name, 80)}.",
        )


def _digest(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
