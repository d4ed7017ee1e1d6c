"""Settings for sign-in: django-allauth, sessions, passwords and single sign-on."""

import re
from datetime import timedelta
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from approvals.values.durations import parse_duration
from approvals.values.errors import Invalid
from approvals.values.teams import team_name
from console.site import environment

_ROLES = ("analyst", "senior", "compliance", "admin")
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def _duration(variable: str, default: str) -> timedelta:
    try:
        return parse_duration(environment.text(variable, default))
    except ValueError as error:
        raise ImproperlyConfigured(f"{variable}: {error}.") from None


def _switch(variable: str) -> bool:
    on, off = ("true", "yes", "on", "1"), ("false", "no", "off", "0")
    return environment.choice(variable, *off, *on) in on


def _groups(role: str) -> list[str]:
    return _listed(f"SECONDKEY_OIDC_{role.upper()}_GROUPS")


def _team_groups() -> dict[str, list[str]]:
    """From `TEAM=GROUP` pairs. A team may come in several, and a name alone is both."""
    groups: dict[str, list[str]] = {}
    for pair in _listed("SECONDKEY_OIDC_TEAM_GROUPS"):
        team, _, group = pair.partition("=")
        try:
            groups.setdefault(team_name(team), []).append(group.strip() or team.strip())
        except Invalid as refusal:
            raise ImproperlyConfigured(f"SECONDKEY_OIDC_TEAM_GROUPS: {refusal.message}") from None
    return groups


def _listed(variable: str) -> list[str]:
    """Separated by commas, or by semicolons where the names hold commas, as LDAP's do."""
    value = environment.text(variable)
    return [name.strip() for name in value.split(";" if ";" in value else ",") if name.strip()]


def _oidc_apps() -> list[dict[str, Any]]:
    issuer, client_id, secret = (
        environment.text(f"SECONDKEY_OIDC_{name}")
        for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
    )
    if not (issuer or client_id or secret):
        return []
    if not (issuer and client_id and secret and any(_groups(role) for role in _ROLES)):
        raise ImproperlyConfigured(
            "Single sign-on needs SECONDKEY_OIDC_ISSUER, SECONDKEY_OIDC_CLIENT_ID, "
            "SECONDKEY_OIDC_CLIENT_SECRET and the groups of at least one role, "
            "such as SECONDKEY_OIDC_ANALYST_GROUPS."
        )
    if not (issuer.startswith("https://") or urlsplit(issuer).hostname in _LOOPBACK):
        raise ImproperlyConfigured(f"SECONDKEY_OIDC_ISSUER must start with https://: {issuer!r}.")
    scopes = environment.text("SECONDKEY_OIDC_SCOPES", "profile email")
    return [
        {
            "provider_id": "sso",
            "name": environment.text("SECONDKEY_OIDC_NAME", "single sign-on"),
            "client_id": client_id,
            "secret": secret,
            "settings": {
                "server_url": issuer.rstrip("/"),
                "scope": sorted({"openid", *re.findall(r"[^\s,]+", scopes)}),
                "oauth_pkce_enabled": True,
            },
        }
    ]


SIGNIN_APPS = [
    "allauth",
    "allauth.account",
    "allauth.idp.oidc",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "console.signin",
]
SIGNIN_MIDDLEWARE = [
    "allauth.account.middleware.AccountMiddleware",
    "console.signin.middleware.end_lapsed_sessions",
    "console.signin.middleware.require_second_factor",
]

AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator", "OPTIONS": options}
    for name, options in {
        "MinimumLength": {"min_length": 8},
        "CommonPassword": {},
        "NumericPassword": {},
    }.items()
]
LOGIN_URL = "account_login"
LOGIN_REDIRECT_URL = "/"

# Attempts are counted in PostgreSQL, which every machine shares and which outlives Redis.
CACHES = {
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "approvals_signincounter",
        "OPTIONS": {"MAX_ENTRIES": 20_000},
    }
}

IDLE_TIMEOUT = _duration("SECONDKEY_IDLE_TIMEOUT", "30m")
SESSION_LENGTH = _duration("SECONDKEY_SESSION_LENGTH", "12h")
SESSION_COOKIE_AGE = int(SESSION_LENGTH.total_seconds())
REQUIRE_SECOND_FACTOR = _switch("SECONDKEY_REQUIRE_SECOND_FACTOR")

ACCOUNT_ADAPTER = "console.signin.adapters.AccountAdapter"
ACCOUNT_LOGIN_METHODS = {"username"}
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SESSION_REMEMBER = True
ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
# A whole team may share one address, so only failures are counted tightly.
ACCOUNT_RATE_LIMITS = {"login": "300/m/ip", "login_failed": "20/m/ip,5/5m/key"}

MFA_ADAPTER = "console.signin.adapters.SecondFactorAdapter"
MFA_FORMS = {
    "add_webauthn": "console.signin.passkeys.AddForm",
    "login_webauthn": "console.signin.passkeys.SignInForm",
    "authenticate_webauthn": "console.signin.passkeys.SecondStepForm",
    "reauthenticate_webauthn": "console.signin.passkeys.ConfirmForm",
}
MFA_RATE_LIMITS = {"webauthn_login": "60/m/ip"}
MFA_SUPPORTED_TYPES = ["totp", "webauthn", "recovery_codes"]
MFA_PASSKEY_LOGIN_ENABLED = True
MFA_ALLOW_UNVERIFIED_EMAIL = True
MFA_RECOVERY_CODES_SHOW_ONCE = True
MFA_TOTP_ISSUER = "Secondkey"
MFA_TOTP_TOLERANCE = 1

SOCIALACCOUNT_ADAPTER = "console.signin.single_sign_on.SingleSignOnAdapter"
# By a link, since the content security policy keeps forms from leading off the site.
SOCIALACCOUNT_LOGIN_ON_GET = True
SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": _oidc_apps()}}
SOCIALACCOUNT_REQUESTS_TIMEOUT = 10
OIDC_GROUPS_CLAIM = environment.text("SECONDKEY_OIDC_GROUPS_CLAIM", "groups")
OIDC_CHECKS_SECOND_FACTOR = _switch("SECONDKEY_OIDC_CHECKS_SECOND_FACTOR")
OIDC_TEAM_GROUPS = _team_groups()
OIDC_ROLE_GROUPS = {role: _groups(role) for role in _ROLES}
