"""Only these of allauth's endpoints exist: no device flow, ID tokens, user info or logout."""

from django.urls import path

from console.oauth import consent, registration, tokens

app_name = "oauth"

urlpatterns = [
    path("authorize", consent.authorize, name="authorize"),
    path("register", registration.register, name="register"),
    path("token", tokens.issue, name="token"),
    path("revoke", tokens.revoke, name="revoke"),
]
