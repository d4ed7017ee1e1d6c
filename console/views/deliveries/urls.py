from django.urls import path

from console.views.deliveries import page

app_name = "deliveries"
urlpatterns = [
    path("", page.index, name="index"),
    path("test/", page.send_test, name="test"),
    path("retry/", page.retry, name="retry"),
    path("dismiss/", page.dismiss, name="dismiss"),
]
