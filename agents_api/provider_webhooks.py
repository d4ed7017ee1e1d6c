"""Providers' webhooks. Nothing in one is believed: it only has the action looked up afresh."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from agents_api.bodies import MAX_BODY_BYTES
from agents_api.problems import WrongMethod
from agents_api.rest.routes import refuse
from approvals.agents.calls import count_refused
from approvals.config.active import active
from approvals.connectors.protocol import Hint, NoEvents, Refused, Unavailable
from approvals.lifecycle.sending.execution import look_soon
from approvals.models import Action
from approvals.runtime.wake import wake
from approvals.values.errors import Busy, NotFound, Refusal, TooLarge
from approvals.values.redaction import storable_text


@csrf_exempt
def provider_event(request: HttpRequest, connector: str) -> HttpResponse:
    try:
        _follow(request, connector)
    except Refusal as refusal:
        count_refused(refusal.code)
        response = refuse(request, refusal)
        response["Allow"] = "POST"
        return response
    return JsonResponse({"received": True})


def _follow(request: HttpRequest, connector: str) -> None:
    if request.method != "POST":
        raise WrongMethod("method_not_allowed", "Use POST here.")
    if len(request.body) > MAX_BODY_BYTES:
        raise TooLarge("too_large", f"The body may have at most {MAX_BODY_BYTES} bytes.")
    for hint in _hints(request, connector):
        named = Q(id=storable_text(hint.action_id))
        cited = Q(reference=storable_text(hint.reference)) & ~Q(reference="")
        ours = Action.objects.filter(named | cited, connector=connector)
        for id in ours.values_list("id", flat=True):
            if look_soon(id):
                wake("secondkey.run", id, connector, queue="actions")


def _hints(request: HttpRequest, connector: str) -> list[Hint]:
    try:
        if settings := active().connectors.get(connector):
            return settings.read_event(request.headers, request.body)
        raise NoEvents
    except NoEvents:
        raise NotFound("no_such_route", "No connector of that name takes webhooks.") from None
    except Unavailable as error:
        raise Busy("webhook_secret_missing", str(error), retry_after=60) from None
    except Refused as refusal:
        raise Refusal(refusal.code, refusal.message) from None


urlpatterns = [path("providers/<slug:connector>/events", provider_event, name="provider_event")]
