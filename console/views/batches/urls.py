from django.urls import path

from console.views.batches import listing, page

app_name = "batches"

urlpatterns = [
    path("", listing.index, name="index"),
    path("<str:batch_id>/", page.batch, name="batch"),
    path("<str:batch_id>/live/", page.live, name="live"),
    path("<str:batch_id>/outcome/", page.download, name="download"),
]
