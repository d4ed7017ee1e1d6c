"""Sends a notification by email or chat, through Apprise."""

import logging
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import apprise.apprise
from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from django.conf import settings as site
from django.db import connection

from approvals.config.delivery_tables import NotificationSettings
from approvals.models.outbox import Delivery
from approvals.outbox.notifications import NEWS, compose
from approvals.outbox.receivers import MAX_RECEIVERS_AT_ONCE, Undelivered, secret
from approvals.outbox.recipients import Recipients
from approvals.values.redaction import REDACTED, excerpt, redact_text

# Apprise logs a URL that it cannot read, credentials and all. Failures are logged by the outbox.
logging.getLogger("apprise").propagate = False
# A mail server's reply is told only at this level.
logging.getLogger("apprise").setLevel(logging.DEBUG)
# It sends from one pool, with a few threads and no setting. Channels that hang would fill them.
apprise.apprise._shared_executor = ThreadPoolExecutor(MAX_RECEIVERS_AT_ONCE, "apprise")


def send(settings: NotificationSettings, deliveries: Sequence[Delivery]) -> None:
    asset = AppriseAsset(
        app_id="Secondkey",
        app_desc="Secondkey",
        app_url=site.PUBLIC_URL,
        http_redirects=False,
        image_url_mask="",
        image_url_logo="",
    )
    url = secret(settings.url_env)
    service = Apprise.instantiate(url, asset=asset)
    if service is None:
        raise Undelivered(f"{settings.url_env} does not hold an Apprise URL.", down=True)
    timeout = settings.timeout.total_seconds()
    service.socket_connect_timeout = service.socket_read_timeout = timeout
    recipients = Recipients(service, deliveries[0].reached)
    title, body = compose(deliveries)
    urgent = any(NEWS[each.event].urgent for each in deliveries if not each.is_test)
    tone = NotifyType.WARNING if urgent else NotifyType.INFO
    # A slow receiver must not hold one of the pool's connections.
    connection.close()
    with Apprise([service], asset=asset).notify(
        body, title, tone, NotifyFormat.TEXT, timeout=timeout, log_level=logging.DEBUG
    ) as result:
        if not result:
            log = list(result.logs())
            warnings = (it.message for it in log if it.level in ("WARNING", "ERROR", "CRITICAL"))
            said = _without_secrets(next(warnings, "It was not accepted."), url)
            problem = recipients.mail_problem(it.message for it in log) or said
            raise Undelivered(problem, down=not recipients.reached, reached=recipients.reached)


def _without_secrets(said: str, url: str) -> str:
    """Any longer part of the URL may be a token."""
    said = redact_text(said)
    for part in re.findall(r"[^/:@?&=,]{6,}", url.partition("://")[2]):
        said = said.replace(part, REDACTED)
    return excerpt(said, 200)
