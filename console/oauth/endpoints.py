"""What the endpoints that programs call have in common."""

from collections.abc import Callable
from functools import wraps

from allauth.core.internal import ratelimit
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST

from console.access import public

View = Callable[[HttpRequest], HttpResponse]

MAX_BODY_BYTES = 16_384


def for_programs(limit: str) -> Callable[[View], View]:
    """Open to anyone. The limit comes first, since allauth hashes a client's secret slowly."""

    def decorate(view: View) -> View:
        @wraps(view)
        def limited(request: HttpRequest) -> HttpResponse:
            if not ratelimit.consume(request, app="allauth.idp.oidc", action=limit):
                reply = error("temporarily_unavailable", "Too many requests. Wait a minute.", 429)
                reply["Retry-After"] = "60"
                return reply
            if request.content_type == "multipart/form-data":
                return error("invalid_request", "The body cannot be multipart.")
            if len(request.body) > MAX_BODY_BYTES:
                return error("invalid_request", f"Send {MAX_BODY_BYTES:,} bytes at most.", 413)
            return view(request)

        return public(csrf_exempt(never_cache(require_POST(limited))))

    return decorate


def error(code: str, description: str, status: int = 400) -> JsonResponse:
    return JsonResponse({"error": code, "error_description": description}, status=status)
