"""What load balancers and Prometheus ask."""

from collections.abc import Callable

from django.conf import settings
from django.db import Error
from django.http import HttpRequest, HttpResponse
from django.utils.crypto import constant_time_compare
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from approvals.runtime import database_trouble
from console.site.metrics import DatabaseCollector


def liveness(request: HttpRequest) -> HttpResponse:
    return _plain("alive")


def readiness(request: HttpRequest) -> HttpResponse:
    """Staging and deciding need PostgreSQL alone, so a node without Redis stays in service."""
    if trouble := database_trouble.probe():
        return _plain(f"PostgreSQL {trouble}", status=503)
    return _plain("ready")


def metrics(request: HttpRequest) -> HttpResponse:
    if not settings.METRICS_TOKEN:
        return _plain("Metrics are off until SECONDKEY_METRICS_TOKEN is set", status=404)
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not constant_time_compare(token, settings.METRICS_TOKEN):
        refusal = _plain("Send the metrics token as `Authorization: Bearer TOKEN`", status=401)
        refusal["WWW-Authenticate"] = "Bearer"
        return refusal
    try:
        report = generate_latest(DatabaseCollector())
    except Error as error:
        trouble = database_trouble.trouble_behind(error) or database_trouble.SILENT
        return _plain(f"PostgreSQL {trouble}", status=503)
    return HttpResponse(report, content_type=CONTENT_TYPE_PLAIN_0_0_4)


PROBES = {"/healthz": liveness, "/readyz": readiness, "/metrics": metrics}


def answer_probes(
    get_response: Callable[[HttpRequest], HttpResponse],
) -> Callable[[HttpRequest], HttpResponse]:
    """The first middleware: probes come to a node's own address, over plain HTTP."""
    return lambda request: PROBES.get(request.path, get_response)(request)


def _plain(text: str, status: int = 200) -> HttpResponse:
    return HttpResponse(
        f"{text}\n", content_type="text/plain", status=status, headers={"Cache-Control": "no-store"}
    )
