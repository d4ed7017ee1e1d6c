from collections.abc import Callable
from functools import partial

from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib import messages
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from approvals.access import links, second_admin
from approvals.access.second_admin import ChangeResult
from approvals.audit.wording import describe
from approvals.config.active import active
from approvals.models import Event, Role, User
from approvals.models.agents import CONSOLE
from approvals.models.signin import AccessRequest, SignInLink
from approvals.policy.menu import in_console
from approvals.values.errors import Refusal
from console.access import person, roles
from console.paging import page_of
from console.signin.second_factor import DEVICES
from console.views.manage.access_wording import is_only_admin, limits_in_words, waiting_requests
from console.views.manage.people_forms import InviteForm, StandingForm

HISTORY = 10


@roles(Role.ADMIN)
@require_safe
def index(request: HttpRequest) -> HttpResponse:
    config, search = active(), request.GET.get("q", "").strip()
    found = _people().filter(
        Q(username__icontains=search) | Q(first_name__icontains=search) | Q(email__icontains=search)
    )
    page = page_of(found, request, ["-is_active", "username"])
    context = {
        "page": page,
        "rows": [(each, limits_in_words(each, config)) for each in page.rows],
        "search": search,
        "waiting": waiting_requests(person(request), config),
        "only_admin": is_only_admin(person(request)),
    }
    return render(request, "manage/people.html", context)


@roles(Role.ADMIN)
def invite(request: HttpRequest) -> HttpResponse:
    form = InviteForm(request.POST or None)
    if form.is_valid():
        try:
            return _tell(request, second_admin.invite(**form.cleaned_data, by=person(request)))
        except Refusal as refusal:
            form.add_error("name", refusal.message)
    context = {"form": form, "only_admin": is_only_admin(person(request))}
    return render(request, "manage/invite.html", context)


@roles(Role.ADMIN)
def detail(request: HttpRequest, person_id: int) -> HttpResponse:
    subject, config = get_object_or_404(_people(), pk=person_id), active()
    by_provider: bool = subject.single_sign_on  # type: ignore[attr-defined]
    form = StandingForm(request.POST or None, subject, roles_are_fixed=by_provider)
    if form.is_valid():
        return _attempt(request, person_id, partial(second_admin.change, **form.changes()))
    history = Event.objects.filter(target=subject.username, action_id="").filter(
        type__regex=r"^(person|access|signin)\."
    )
    context = {
        "subject": subject,
        "form": form,
        "limits": limits_in_words(subject, config),
        "permits_to_connect": subject.permits.exclude(agent=CONSOLE),
        "may_ask_for": in_console(subject).permitted,
        "agents": subject.agents.filter(revoked_at=None).order_by("name"),
        "waiting": waiting_requests(person(request), config, person=subject),
        "only_admin": is_only_admin(person(request)),
        "history": [
            (event.at, describe(event)) for event in history.order_by("-at", "-id")[:HISTORY]
        ],
    }
    return render(request, "manage/person.html", context)


@roles(Role.ADMIN)
@require_POST
def deactivate(request: HttpRequest, person_id: int) -> HttpResponse:
    return _attempt(request, person_id, partial(second_admin.change, active=False))


@roles(Role.ADMIN)
@require_POST
def reactivate(request: HttpRequest, person_id: int) -> HttpResponse:
    return _attempt(request, person_id, partial(second_admin.change, active=True))


@roles(Role.ADMIN)
@require_POST
def reset(request: HttpRequest, person_id: int) -> HttpResponse:
    return _attempt(request, person_id, second_admin.reset_sign_in)


def _attempt(
    request: HttpRequest, person_id: int, change: Callable[..., ChangeResult]
) -> HttpResponse:
    subject = get_object_or_404(User, pk=person_id)
    theirs = AccessRequest.objects.waiting().filter(Q(person=subject) | Q(asked_by=subject))
    waiting = list(theirs.select_related("person", "asked_by"))
    try:
        outcome = change(subject.username, by=person(request))
    except Refusal as refusal:
        messages.error(request, refusal.message)
        return redirect("manage:person", person_id)
    for ended in {*waiting} - {*theirs.all()}:
        about = ended.agent_id or ended.person.username
        messages.info(
            request,
            f"This overrules the request that {ended.asked_by.username} made about {about}.",
        )
    return _tell(request, outcome)


def _tell(request: HttpRequest, outcome: ChangeResult) -> HttpResponse:
    if outcome.key:
        # Not a redirect: the link would have to wait in the session, and so in the database.
        url = f"{settings.PUBLIC_URL}{reverse('account_link')}?key={outcome.key}"
        context = {"outcome": outcome, "url": url, "days": links.LIFETIME.days}
        return render(request, "manage/link.html", context)
    if outcome.request:
        messages.warning(
            request,
            "A second admin must agree to this. Whatever it takes from an approver or an admin "
            "is gone already.",
        )
    else:
        messages.success(request, f"Saved. It applies to {outcome.person.username} from now on.")
    return redirect("manage:person", outcome.person.pk)


def _people() -> QuerySet[User]:
    theirs = OuterRef("pk")
    return User.objects.annotate(
        single_sign_on=Exists(SocialAccount.objects.filter(user=theirs)),
        second_factor=Exists(Authenticator.objects.filter(user=theirs, type__in=DEVICES)),
        invited=Exists(
            SignInLink.objects.filter(person=theirs, used_at=None, expires_at__gt=timezone.now())
        ),
    )
