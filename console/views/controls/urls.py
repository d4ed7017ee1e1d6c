from django.urls import path

from console.views.controls import cover, limits, pausing, rules, teams

app_name = "controls"
urlpatterns = [
    path("", pausing.index, name="index"),
    path("pause/", pausing.pause, name="pause"),
    path("pauses/<int:pause_id>/resume/", pausing.resume, name="resume"),
    path("pauses/<int:pause_id>/in-flight/", pausing.in_flight, name="in_flight"),
    path("budgets/", limits.budgets, name="budgets"),
    path("limits/", limits.approvers, name="limits"),
    path("teams/", teams.teams, name="teams"),
    path("cover/", cover.mine, name="cover"),
    path("cover/<int:cover_id>/end/", cover.end, name="end_cover"),
    path("rules/", rules.rules, name="rules"),
]
