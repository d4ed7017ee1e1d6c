"""One connector for each configured provider, shared by the threads of a process."""

import os
from functools import lru_cache

from approvals.connectors.http import HttpConnector
from approvals.connectors.protocol import Connector, Unavailable
from approvals.connectors.settings import ConnectorSettings, HttpSettings, StripeSettings


def connect(settings: ConnectorSettings) -> Connector:
    if isinstance(settings, HttpSettings):
        return _build(settings, secret(settings.secret_env))
    if isinstance(settings, StripeSettings):
        return _build(settings, secret(settings.api_key_env))
    return _build(settings, secret(settings.smtp_url_env))


def secret(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise Unavailable(f"The environment variable {name} is not set.")
    if not value.isascii() or not value.isprintable():
        raise Unavailable(f"The environment variable {name} holds a line break or is not ASCII.")
    return value


@lru_cache(maxsize=64)
def _build(settings: ConnectorSettings, credential: str) -> Connector:
    if isinstance(settings, HttpSettings):
        return HttpConnector(settings, credential)
    # Stripe's SDK takes memory and time to load, which installs without Stripe need not spend.
    if isinstance(settings, StripeSettings):
        from approvals.connectors.stripe.connector import StripeConnector

        return StripeConnector(settings, credential)
    from approvals.connectors.documents import DocumentsConnector

    return DocumentsConnector(settings, credential)
