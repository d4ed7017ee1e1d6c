from pathlib import Path

from django.urls import URLPattern, URLResolver, include, path

from console.views import errors, shell

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error

_PARTS = {
    "console.views.review.urls": "",
    "console.signin.urls": "accounts/",
    "console.views.audit.urls": "audit/",
    "console.views.controls.urls": "controls/",
    "console.views.deliveries.urls": "deliveries/",
    "console.views.insights.urls": "insights/",
    "console.views.manage.urls": "manage/",
    "console.views.reconciliation.urls": "reconciliation/",
}

urlpatterns: list[URLPattern | URLResolver] = [
    path("notices/", shell.notices, name="notices"),
    *(
        path(prefix, include(module))
        for module, prefix in _PARTS.items()
        if (Path(__file__).parent.parent / f"{module.replace('.', '/')}.py").exists()
    ),
]
