import json

from django.db import connection
from django.http import JsonResponse
from django.urls import path
from django.views.decorators.csrf import csrf_exempt

from agents_api.callers import identify, throttle
from approvals.config.active import active, one_configuration
from approvals.connectors.protocol import Call
from approvals.providers import calling
from console.site import urls


@csrf_exempt
def insert(request):
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO bare (body) VALUES (%s) RETURNING id",
            [json.dumps(json.loads(request.body))],
        )
        return JsonResponse({"id": cursor.fetchone()[0]}, status=201)


@csrf_exempt
@one_configuration()
def checked_insert(request):
    """What no staging can do without, before any policy, lock, audit event or reply."""
    throttle(identify(request.headers["Authorization"]))
    asked = json.loads(request.body)
    calling.connectors_view(active(), "office", Call(asked["tool"], asked["arguments"], None))
    return insert(request)


urlpatterns = [path("api/bare", insert), path("api/checked", checked_insert), *urls.urlpatterns]
