from django.urls import include, path

from console.views import errors, shell

handler400 = errors.bad_request
handler403 = errors.forbidden
handler404 = errors.not_found
handler500 = errors.server_error

urlpatterns = [
    path("", include("console.views.review.urls")),
    path("accounts/", include("console.signin.urls")),
    path("ask/", include("console.views.asking.urls")),
    path("audit/", include("console.views.audit.urls")),
    path("batches/", include("console.views.batches.urls")),
    path("controls/", include("console.views.controls.urls")),
    path("deliveries/", include("console.views.deliveries.urls")),
    path("insights/", include("console.views.insights.urls")),
    path("manage/", include("console.views.manage.urls")),
    path("manage/configuration/", include("console.views.drafting.urls")),
    path("notices/", shell.notices, name="notices"),
    path("oauth/", include("console.oauth.urls")),
    path("reconciliation/", include("console.views.reconciliation.urls")),
]
