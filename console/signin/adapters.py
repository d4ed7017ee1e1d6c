"""Where Secondkey departs from allauth's defaults for passwords and second factors."""

from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.authentication import get_authentication_records
from allauth.account.utils import get_next_redirect_url
from allauth.core.exceptions import ImmediateHttpResponse
from allauth.mfa.adapter import DefaultMFAAdapter
from django.contrib import messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from approvals.access import people
from approvals.models import Approval, Role, User
from approvals.values.errors import Refusal
from console.access import FORM_WAS_LOST, LOST_A_FORM
from console.signin import second_factor, trail

PROVIDER_ASKED_AT = "provider_asked_at"
# The next page says these well enough.
UNSPOKEN = {"account/messages/logged_in.txt", "mfa/messages/recovery_codes_generated.txt"}


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    error_messages = DefaultAccountAdapter.error_messages | {
        "username_password_mismatch": "That user name and password do not match.",
        "too_many_login_attempts": "Too many failed attempts. Try again in five minutes.",
        "enter_current_password": "That is not your current password.",
        "incorrect_password": "That is not your password.",
    }

    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def _get_login_attempts_cache_key(self, request: HttpRequest, **credentials: Any) -> str:
        # allauth's own key includes the Host header, whose port a guesser could vary.
        return f"name:{credentials['username'].upper().lower()}"

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        try:
            super().pre_authenticate(request, **credentials)
        except ValidationError:
            trail.failed(request, "throttled", _named(credentials))
            raise

    def authentication_failed(self, request: HttpRequest, **credentials: Any) -> None:
        person = _named(credentials)
        trail.failed(request, "wrong_password" if person else "unknown_name", person)

    def pre_login(self, request: HttpRequest, user: User, **how: Any) -> HttpResponse | None:
        by_provider = (how["signal_kwargs"] or {}).get("sociallogin")
        if not user.is_active:
            code, message = "deactivated", "This account has been deactivated. Ask an admin."
        elif not user.has_usable_password() and not by_provider:
            # A passkey alone must not get round the provider's groups, or outlive a reset.
            code, message = "passkey_alone", "Use single sign-on, or the link an admin sent you."
        else:
            request.session[PROVIDER_ASKED_AT] = by_provider and by_provider.state["auth_time"]
            return None
        trail.failed(request, code, user)
        # What was shown for a refused sign-in must not count towards a later one.
        request.session.flush()
        messages.error(request, message)
        return redirect("account_login")

    def login(self, request: HttpRequest, user: User) -> None:
        with transaction.atomic():
            super().login(request, user)
            trail.signed_in(request, user)
        request.session.clear_expired()

    def post_login(self, request: HttpRequest, user: User, **how: Any) -> Any:
        if request.session.pop(LOST_A_FORM, False):
            messages.warning(request, FORM_WAS_LOST)
        # allauth drops `next` when a passkey signs in.
        wanted = how.pop("redirect_url") or get_next_redirect_url(request) or "/"
        if wanted == "/" and user.has_role(Role.ADMIN) and not Approval.objects.exists():
            wanted = reverse("manage:start")
        return super().post_login(request, user, redirect_url=wanted, **how)

    def logout(self, request: HttpRequest) -> None:
        assert isinstance(request.user, User)
        trail.signed_out(request, request.user, "signed_out")
        super().logout(request)

    def clean_password(self, password: str, user: User | None = None) -> str:
        try:
            people.check_password(password, user)
        except Refusal as refusal:
            raise ValidationError(refusal.message) from None
        return password

    def set_password(self, user: User, password: str) -> None:
        try:
            user.password = people.set_password(user.username, password, by=user).password
        except Refusal as refusal:
            messages.error(self.request, refusal.message)
            raise ImmediateHttpResponse(redirect("account_login")) from None

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return reverse("manage:profile")

    def is_reauthentication_required(self, **_: Any) -> bool:
        session = self.request.session
        steps = get_authentication_records(self.request, self.request.user)
        # A provider lets people through unasked for as long as its own session lasts.
        by_provider_alone = {step["method"] for step in steps} == {"socialaccount"}
        proved_at = session.get(PROVIDER_ASKED_AT if by_provider_alone else trail.SIGNED_IN_AT)
        return not second_factor.is_recent(proved_at or 0)

    def get_reauthentication_methods(self, user: User) -> list[dict[str, str]]:
        """With a second factor, a password is not enough to add or remove one."""
        methods = super().get_reauthentication_methods(user)
        wording = {
            "mfa_reauthenticate": "Use a code",
            "mfa_reauthenticate:webauthn": "Use a passkey",
        }
        strong = [m | {"description": wording[m["id"]]} for m in methods if m["id"] in wording]
        # A passkey first, since its holder may have no codes but those for recovery.
        strong.reverse()
        return strong or methods or [{"id": "sso", "description": "", "url": reverse("sso_again")}]

    def add_message(
        self,
        request: HttpRequest,
        level: int,
        message_template: str | None = None,
        *a: Any,
        **k: Any,
    ) -> None:
        if message_template not in UNSPOKEN:
            super().add_message(request, level, message_template, *a, **k)


class SecondFactorAdapter(DefaultMFAAdapter):  # type: ignore[misc]
    error_messages = DefaultMFAAdapter.error_messages | {
        "incorrect_code": "That was not accepted. A code works once: wait for the next one.",
    }

    def _get_site_name(self) -> str:
        return "Secondkey"

    def generate_authenticator_name(self, user: User, type: str) -> str:
        return "My passkey"


def _named(credentials: dict[str, Any]) -> User | None:
    return User.objects.filter(username__iexact=credentials["username"]).first()
