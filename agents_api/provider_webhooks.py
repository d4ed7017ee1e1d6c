"""Stripe's webhooks. Nothing in one is believed: it only has the action looked up afresh."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from agents_api.bodies import MOST_BYTES
from agents_api.problems import WrongMethod
from agents_api.rest.routes import refuse
from approvals.calls import count_refused
from approvals.connectors.protocol import Unavailable
from approvals.connectors.registry import secret
from approvals.connectors.settings import StripeSettings
from approvals.errors import Busy, NotFound, Refusal, TooLarge
from approvals.lifecycle.execution import look_soon
from approvals.models import Action
from approvals.policy.active import active
from approvals.wake import wake


@csrf_exempt
def stripe_event(request: HttpRequest, connector: str) -> HttpResponse:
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
    settings = active().connectors.get(connector)
    if not isinstance(settings, StripeSettings) or not settings.webhook_secret_env:
        raise NotFound("no_such_route", "No Stripe connector of that name has webhook_secret_env.")
    if len(request.body) > MOST_BYTES:
        raise TooLarge("too_large", f"The body may have at most {MOST_BYTES} bytes.")
    # Installs without Stripe never load its SDK.
    from approvals.connectors.stripe.webhooks import NotFromStripe, refund_in

    signature = request.headers.get("Stripe-Signature", "")
    try:
        refund = refund_in(request.body, signature, secret(settings.webhook_secret_env))
    except Unavailable as error:
        raise Busy("webhook_secret_missing", str(error), retry_after=60) from None
    except NotFromStripe:
        raise Refusal(
            "bad_signature", "Stripe-Signature is wrong or over five minutes old."
        ) from None
    if refund:
        ours = Q(id=refund.action_id) | Q(reference=refund.reference) & ~Q(reference="")
        for id in Action.objects.filter(ours, connector=connector).values_list("id", flat=True):
            if look_soon(id):
                wake("secondkey.run", id, connector, queue="actions")


urlpatterns = [path("providers/<slug:connector>/events", stripe_event, name="stripe_event")]
