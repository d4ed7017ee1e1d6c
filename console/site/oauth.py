"""Settings for allauth's OAuth server. Its tokens are random, so it needs no signing key."""

IDP_OIDC_SCOPE_CHOICES = IDP_OIDC_DEFAULT_SCOPES = ["mcp"]
IDP_OIDC_ACCESS_TOKEN_EXPIRES_IN = 60 * 60
IDP_OIDC_REFRESH_TOKEN_EXPIRES_IN = 30 * 24 * 60 * 60
IDP_OIDC_DCR_REQUIRES_INITIAL_ACCESS_TOKEN = False
# A client's id may not be an address to fetch its details from.
IDP_OIDC_CIMD_ENABLED = False
# A hosted application calls for a whole team from one address.
IDP_OIDC_RATE_LIMITS = {
    "registration_attempt": "20/m/ip",
    "client_registration": "200/h/ip",
    "token": "120/m/ip",
}
