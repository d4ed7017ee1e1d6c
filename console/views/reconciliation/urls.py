from django.urls import path

from console.views.reconciliation import page

app_name = "reconciliation"
urlpatterns = [
    path("", page.index, name="index"),
    path("run/", page.run, name="run"),
    path("explain-earlier/", page.explain_earlier, name="explain_earlier"),
    path("<int:finding_id>/explain/", page.explain, name="explain"),
]
