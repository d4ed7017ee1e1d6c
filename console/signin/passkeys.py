"""allauth's passkey forms. Its own record no failure, speak of codes and crash on bad replies."""

from allauth.core import context
from allauth.mfa.webauthn import forms as webauthn
from django import forms

from approvals.models import User
from console.signin import trail

NOT_ACCEPTED = (
    "That passkey was not accepted. It may have been removed from your account, or the page was "
    "open too long. Try again, or use another way."
)


class _Sturdy(forms.Form):
    def full_clean(self) -> None:
        try:
            super().full_clean()
        except KeyError:
            self.add_error("credential", "The passkey's reply was incomplete. Try again.")
        for field in list(self.errors):
            if self.has_error(field, "incorrect_code"):
                self.errors[field] = self.error_class([NOT_ACCEPTED])


class _Recorded(_Sturdy):
    user: User | None

    def full_clean(self) -> None:
        super().full_clean()
        if self.errors:
            trail.failed(context.request, "passkey_refused", self.user)


class AddForm(_Sturdy, webauthn.AddWebAuthnForm):  # type: ignore[misc]
    pass


class SignInForm(_Recorded, webauthn.LoginWebAuthnForm):  # type: ignore[misc]
    pass


class SecondStepForm(_Recorded, webauthn.AuthenticateWebAuthnForm):  # type: ignore[misc]
    pass


class ConfirmForm(_Recorded, webauthn.ReauthenticateWebAuthnForm):  # type: ignore[misc]
    pass
