"""The web application: Django in thread pools, behind the API's own asynchronous layer."""

from typing import Any

from a2wsgi import WSGIMiddleware
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from agents_api import asgi as agents_asgi
from console.site.probes import PROBES
from console.site.request_log import RequestLog


def create_application() -> RequestLog:
    django: Any = get_wsgi_application()
    get_resolver().url_patterns  # noqa: B018 - import the views now, not during the first request
    # Staging waits on providers. People and probes have their own threads, and never queue.
    api, console, probes = (WSGIMiddleware(django, workers=threads) for threads in (64, 16, 2))

    async def route(scope: Any, receive: Any, send: Any) -> None:
        path = scope.get("path", "")
        pool = api if path.startswith("/api/") else probes if path in PROBES else console
        await pool(scope, receive, send)

    return RequestLog(agents_asgi.application(route))
