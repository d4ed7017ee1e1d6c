"""Only these of allauth's pages exist: there is no sign-up, and no reset by email."""

from allauth.account import views as account
from django.urls import include, path
from django.views.generic import RedirectView

from console.access import signed_in
from console.signin import invitations, single_sign_on

to_profile = signed_in(RedirectView.as_view(pattern_name="manage:profile"))
to_factors = signed_in(RedirectView.as_view(pattern_name="mfa_index"))

urlpatterns = [
    path("login/", account.login, name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("link/", invitations.accept, name="account_link"),
    path("reauthenticate/", account.reauthenticate, name="account_reauthenticate"),
    path("password/change/", account.password_change, name="account_change_password"),
    # allauth sends people with no password here. Single sign-on must stay their only way in.
    path("password/set/", to_profile, name="account_set_password"),
    path("2fa/webauthn/", to_factors),
    path("2fa/", include("allauth.mfa.urls")),
    path("oidc/again/", single_sign_on.again, name="sso_again"),
    path("oidc/<slug:provider_id>/login/", single_sign_on.start, name="openid_connect_login"),
    path(
        "oidc/<slug:provider_id>/login/callback/",
        single_sign_on.finish,
        name="openid_connect_callback",
    ),
]
