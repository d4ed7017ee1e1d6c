from django.urls import path

from console.views.insights import listings, page

app_name = "insights"
urlpatterns = [
    path("", page.index, name="index"),
    path("check/", listings.of_a_check, name="check"),
    path("uncaught/", listings.uncaught, name="uncaught"),
]
