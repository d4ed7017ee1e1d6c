from collections.abc import Callable

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST, require_safe

from approvals.batches.visibility import batches_for
from approvals.config.active import active
from approvals.config.named_agents import agent_warnings
from approvals.models.outbox import TROUBLED, Delivery
from approvals.outbox import upkeep
from approvals.outbox.receiver_health import standings
from approvals.runtime import health
from approvals.values.errors import Refusal
from console.access import EVERY_ROLE, person, roles
from console.paging import page_of

RECENT = 15


class WhichForm(forms.Form):
    receiver = forms.CharField(max_length=100)
    # Left out: all of the receiver's messages that are not getting through.
    message = forms.IntegerField(required=False)


@roles(*EVERY_ROLE)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    deliveries = Delivery.objects.select_related("action")
    finished = deliveries.filter(finished_at__isnull=False).order_by("-finished_at")
    config = active()
    receivers = standings(config)
    page = page_of(deliveries.filter(TROUBLED), request, ["-id"], size=25)
    recent = list(finished[:RECENT])
    batches = {delivery.batch_id for delivery in (*page.rows, *recent)} - {None}
    seen = batches_for(person(request), config).filter(id__in=batches).values_list("id", flat=True)
    context = {
        "advice": agent_warnings(config, ["webhooks", "notifications"]),
        "standings": receivers,
        "held_up": health.status().deliveries_wait,
        "testing": any(it.last_test and not it.last_test.finished_at for it in receivers),
        "page": page,
        "recent": recent,
        "hidden_batches": batches - {*seen},
    }
    return render(request, "deliveries/index.html", context)


@roles("admin")
@require_POST
def send_test(request: HttpRequest) -> HttpResponse:
    def change(key: str, _: int | None) -> str:
        test = upkeep.send_test(key, by=person(request).actor)
        return f"A test message for {test.name} is queued. Its result will show below."

    return _apply(request, change)


@roles("senior", "admin")
@require_POST
def retry(request: HttpRequest) -> HttpResponse:
    def change(key: str, message: int | None) -> str:
        count = upkeep.retry(key, by=person(request).actor, delivery_id=message)
        return _counted(count, "will be tried again now")

    return _apply(request, change)


@roles("admin")
@require_POST
def dismiss(request: HttpRequest) -> HttpResponse:
    def change(key: str, message: int | None) -> str:
        count = upkeep.dismiss(key, by=person(request).actor, delivery_id=message)
        return _counted(count, "will not be sent")

    return _apply(request, change)


def _apply(request: HttpRequest, change: Callable[[str, int | None], str]) -> HttpResponse:
    form = WhichForm(request.POST)
    if not form.is_valid():
        raise BadRequest("The form does not say which webhook, channel or message it is about.")
    try:
        done = change(form.cleaned_data["receiver"], form.cleaned_data["message"])
        messages.success(request, done)
    except Refusal as refusal:
        messages.error(request, refusal.message)
    return redirect("deliveries:index")


def _counted(count: int, fate: str) -> str:
    if not count:
        return "There was nothing left to do: it has been delivered or dismissed."
    return f"{count:,} message{pluralize(count)} {fate}."
