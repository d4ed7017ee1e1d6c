from django.urls import path

from console.views.audit import erasure, explorer, exports, integrity, reports, retention, story

app_name = "audit"

urlpatterns = [
    path("", explorer.explorer, name="explorer"),
    path("events/<int:event_id>/", explorer.event, name="event"),
    path("actions/<str:action_id>/", story.story, name="story"),
    path("exports/", exports.exports, name="exports"),
    path("exports/list/", exports.listing, name="export_list"),
    path("exports/<uuid:export_id>/", exports.download, name="download"),
    path("controls/", reports.controls, name="controls"),
    path("access/", reports.access, name="access"),
    path("integrity/", integrity.integrity, name="integrity"),
    path("integrity/result/", integrity.result, name="integrity_result"),
    path("integrity/verify/", integrity.verify_now, name="verify"),
    path("integrity/checkpoint/", integrity.checkpoint, name="checkpoint"),
    path("retention/", retention.retention, name="retention"),
    path("retention/holds/<int:hold_id>/release/", retention.release, name="release_hold"),
    path("erasure/", erasure.erasure, name="erasure"),
    path("erasure/<int:erasure_id>/withdraw/", erasure.withdraw, name="withdraw_erasure"),
]
