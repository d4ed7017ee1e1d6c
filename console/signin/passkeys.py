"""allauth's passkey forms, which on their own record no failure and crash on a partial reply."""

from allauth.core import context
from allauth.mfa.webauthn import forms as webauthn
from django import forms

from approvals.models import User
from console.signin import trail


class _Sturdy(forms.Form):
    def full_clean(self) -> None:
        try:
            super().full_clean()
        except KeyError:
            self.add_error("credential", "The passkey's reply was incomplete. Try again.")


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
