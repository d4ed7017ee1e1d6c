from django.urls import path

from console.views.insights import page

app_name = "insights"
urlpatterns = [path("", page.index, name="index")]
