"""The page behind a one-time link, where a person chooses their password."""

from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.utils import perform_login
from allauth.core import ratelimit
from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from approvals.access import links
from approvals.models.signin import SignInLink
from approvals.values.errors import NotFound, Refusal
from console.signin import trail

NEW_PASSWORD = forms.PasswordInput({"autocomplete": "new-password"}, render_value=False)


class ChoosePasswordForm(forms.Form):
    code = forms.CharField(
        help_text="A second admin gives you this, apart from the link.",
        widget=forms.TextInput({"autocomplete": "off"}),
    )
    password = forms.CharField(
        label="New password",
        help_text="At least 8 characters, and not a common one.",
        strip=False,
        widget=NEW_PASSWORD,
    )
    again = forms.CharField(label="New password again", strip=False, widget=NEW_PASSWORD)

    def __init__(self, data: Any, link: SignInLink) -> None:
        super().__init__(data)
        if not link.code_digest:
            del self.fields["code"]

    def clean_password(self) -> Any:
        return get_adapter().clean_password(self.cleaned_data["password"])

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.data.get("password"):
            raise forms.ValidationError("The two passwords differ. Type them again.")


@never_cache
def accept(request: HttpRequest) -> Any:
    key = request.GET.get("key", "").strip()
    try:
        link = links.find(key)
    except NotFound as refusal:
        return render(request, "account/refused.html", {"message": refusal.message}, status=404)
    form = ChoosePasswordForm(request.POST or None, link)
    if form.is_valid() and (response := _use(request, key, link, form)):
        return response
    return render(request, "account/choose_password.html", {"form": form, "person": link.person})


def _use(request: HttpRequest, key: str, link: SignInLink, form: forms.Form) -> HttpResponse | None:
    if not ratelimit.consume(request, action="login_failed", key=f"link:{link.digest}"):
        form.add_error(None, get_adapter().validation_error("too_many_login_attempts"))
        return None
    typed = form.cleaned_data
    try:
        person = links.accept(key, code=typed.get("code", ""), password=typed["password"])
    except Refusal as refusal:
        trail.failed(request, refusal.code, link.person)
        form.add_error("code" if refusal.code == "wrong_code" else None, refusal.message)
        return None
    response: HttpResponse = perform_login(request, person)
    return response
