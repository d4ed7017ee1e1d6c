from importlib.util import find_spec

from django.urls import include, path

from console.urls import handler400, handler403, handler404, handler500

__all__ = ["handler400", "handler403", "handler404", "handler500", "urlpatterns"]

urlpatterns = [
    path("", include(module)) for module in ("agents_api.urls", "console.urls") if find_spec(module)
]
