from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.urls import URLPattern, include, path, re_path
from django.views.decorators.csrf import csrf_exempt

from agents_api import provider_webhooks
from agents_api.problems import WrongMethod
from agents_api.rest.routes import api, refuse
from approvals.config.active import one_configuration
from approvals.values.errors import NotFound

View = Callable[..., HttpResponse]


def _for_programs(view: View) -> View:
    """A wrong method is a problem like any other."""

    @csrf_exempt
    @wraps(view)
    def wrapped(request: HttpRequest, **parts: Any) -> HttpResponse:
        with one_configuration():
            response = view(request, **parts)
        if response.status_code == 405:
            allowed = response["Allow"]
            response = refuse(request, WrongMethod("method_not_allowed", f"Use {allowed} here."))
            response["Allow"] = allowed
        return response

    return wrapped


def _no_such_route(request: HttpRequest) -> HttpResponse:
    advice = "There is no such route, and none ends in a slash. /api/v1/docs lists them."
    return refuse(request, NotFound("no_such_route", advice))


_routes, _app_name, _namespace = api.urls
_ours = [
    URLPattern(route.pattern, _for_programs(route.callback), name=route.name)
    for route in _routes
    if isinstance(route, URLPattern) and route.name != "api-root"
]
# django-ninja finds its prefix by this name.
_ours.append(path("", _for_programs(_no_such_route), name="api-root"))

urlpatterns = [
    path("api/v1/", include(provider_webhooks.urlpatterns)),
    path("api/v1/", include((_ours, _app_name), _namespace)),
    re_path("^api/", _for_programs(_no_such_route)),
]
