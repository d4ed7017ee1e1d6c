"""How a client learns where to get a token: RFC 9728 and RFC 8414, served by the SDK."""

from django.conf import settings
from mcp.server.auth.handlers.metadata import MetadataHandler, ProtectedResourceMetadataHandler
from mcp.server.auth.routes import cors_middleware
from mcp.shared.auth import OAuthMetadata, ProtectedResourceMetadata
from starlette.types import ASGIApp

from agents_api.resources import METADATA_PATH, PATHS, SCOPE

_METHODS = ["GET", "OPTIONS"]


def documents() -> dict[str, ASGIApp]:
    """By path."""
    handlers: dict[str, MetadataHandler | ProtectedResourceMetadataHandler] = {
        METADATA_PATH + path: ProtectedResourceMetadataHandler(_resource(path)) for path in PATHS
    }
    handlers["/.well-known/oauth-authorization-server"] = MetadataHandler(_server())
    return {path: cors_middleware(each.handle, _METHODS) for path, each in handlers.items()}


def _resource(path: str) -> ProtectedResourceMetadata:
    return ProtectedResourceMetadata.model_validate(
        {
            "resource": settings.PUBLIC_URL + path,
            "authorization_servers": [settings.PUBLIC_URL],
            "scopes_supported": [SCOPE],
            "resource_name": "Secondkey",
        }
    )


def _server() -> OAuthMetadata:
    url, ways = settings.PUBLIC_URL, ["none", "client_secret_basic", "client_secret_post"]
    return OAuthMetadata.model_validate(
        {
            "issuer": url,
            "authorization_endpoint": f"{url}/oauth/authorize",
            "token_endpoint": f"{url}/oauth/token",
            "registration_endpoint": f"{url}/oauth/register",
            "revocation_endpoint": f"{url}/oauth/revoke",
            "scopes_supported": [SCOPE],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_methods_supported": ways,
            "revocation_endpoint_auth_methods_supported": ways,
            "code_challenge_methods_supported": ["S256"],
            "authorization_response_iss_parameter_supported": True,
        }
    )
