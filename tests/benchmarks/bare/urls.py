import json

from django.db import connection
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from console.site import urls


@csrf_exempt
def insert(request):
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO bare (body) VALUES (%s) RETURNING id",
            [json.dumps(json.loads(request.body))],
        )
        return JsonResponse({"id": cursor.fetchone()[0]}, status=201)


urlpatterns = [path("api/bare", insert), *urls.urlpatterns]
