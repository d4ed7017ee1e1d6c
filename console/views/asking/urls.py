from django.urls import path

from console.views.asking import confirming, new_request, own_requests, uploading

app_name = "asking"

urlpatterns = [
    path("", own_requests.index, name="index"),
    path("uploads/", own_requests.batches, name="batches"),
    path("tools/<str:tool_name>/", new_request.ask, name="form"),
    path("tools/<str:tool_name>/upload/", uploading.upload, name="upload"),
    path("tools/<str:tool_name>/template/", uploading.template, name="template"),
    path("uploads/<str:upload_id>/", confirming.upload, name="confirm"),
    path("requests/<str:own_action_id>/", own_requests.detail, name="request"),
]
