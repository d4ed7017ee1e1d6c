"""The addresses for which OAuth tokens are issued (RFC 8707). REST is not among them."""

from django.conf import settings

PATHS = ("/mcp", "/mcp/compact", "/mcp/strict")
METADATA_PATH = "/.well-known/oauth-protected-resource"
# The agent's grants say what a token may do, so one scope is enough.
SCOPE = "mcp"


def addresses() -> list[str]:
    return [settings.PUBLIC_URL + path for path in PATHS]


def covering(path: str) -> list[str]:
    """A token for an address also opens what lies below it."""
    return [settings.PUBLIC_URL + each for each in PATHS if f"{path}/".startswith(f"{each}/")]


def challenge(path: str, *, sent_a_token: bool) -> str:
    """For WWW-Authenticate, in a 401 from this path."""
    metadata = f"{settings.PUBLIC_URL}{METADATA_PATH}{path.rstrip('/')}"
    error = ', error="invalid_token"' if sent_a_token else ""
    return f'Bearer realm="secondkey", resource_metadata="{metadata}", scope="{SCOPE}"{error}'
