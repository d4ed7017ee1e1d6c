"""Who may ask for which writes in the console."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.text import get_text_list
from django.views.decorators.http import require_http_methods, require_POST

from approvals.access import permits
from approvals.config.active import active
from approvals.models import Agent, Role, User
from approvals.models.agents import CONSOLE
from approvals.models.connections import Permit
from approvals.values.errors import Refusal
from console.access import person, roles
from console.paging import page_of


class PermitForm(forms.Form):
    use_required_attribute = False

    person = forms.ChoiceField(error_messages={"required": "Choose a person."})
    tools = forms.MultipleChoiceField(
        label="May ask for",
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one tool."},
    )

    def __init__(self, request: HttpRequest, tools: list[str]) -> None:
        posted = request.POST if request.method == "POST" else None
        super().__init__(posted, initial={"person": request.GET.get("person")})
        people = User.objects.filter(is_active=True).order_by("username")
        names = people.values_list("username", "username")
        self.fields["person"].choices = [("", "Choose…"), *names]  # type: ignore[attr-defined]
        self.fields["tools"].choices = [(name, name) for name in tools]  # type: ignore[attr-defined]


@roles(Role.ADMIN)
@require_http_methods(["GET", "HEAD", "POST"])
def index(request: HttpRequest) -> HttpResponse:
    askable = permits.askable(active())
    form = PermitForm(request, askable)
    if form.is_valid():
        who, tools = form.cleaned_data["person"], form.cleaned_data["tools"]
        try:
            barred = permits.change_asking(who, add=tools, by=person(request))
        except Refusal as refusal:
            form.add_error("tools", refusal.message)
        else:
            names = get_text_list([*map(str, barred)], "and")
            effect = f" {names} cannot approve what is asked for in the console." if names else ""
            messages.success(request, f"{who} may ask for {get_text_list(tools, 'and')}.{effect}")
            return redirect("manage:asking")
    holders = User.objects.filter(permits__agent=CONSOLE)
    page = page_of(holders, request, ["username"])
    held = Permit.objects.filter(agent=CONSOLE, person__in=page.rows)
    opened_by = Agent.objects.filter(name=CONSOLE).values_list("opened_by", flat=True).first()
    context = {
        "form": form,
        "askable": askable,
        "page": page,
        "permits": held.select_related("person", "given_by").order_by("person__username"),
        "openers": User.objects.filter(pk__in=opened_by or ()).order_by("username"),
    }
    return render(request, "manage/asking.html", context, status=422 if form.errors else 200)


@roles(Role.ADMIN)
@require_POST
def withdraw(request: HttpRequest) -> HttpResponse:
    who, tool = request.POST.get("person", ""), request.POST.get("tool", "")
    theirs = Permit.objects.filter(agent=CONSOLE, person__username=who)
    held = [name for permit in theirs for name in permit.tools or ()]
    if taken := [name for name in held if tool in (name, "*")]:
        permits.change_asking(who, remove=taken, by=person(request))
        messages.success(
            request,
            f"{who} may no longer ask for {get_text_list([*taken], 'or')}. What they have staged "
            "stays in the queue.",
        )
    else:
        messages.info(request, "There is no such permit. Nothing was changed.")
    return redirect("manage:asking")
