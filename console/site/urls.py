from django.urls import include, path

from console.urls import handler400, handler403, handler404, handler500

__all__ = ["handler400", "handler403", "handler404", "handler500", "urlpatterns"]

urlpatterns = [path("", include("agents_api.urls")), path("", include("console.urls"))]
