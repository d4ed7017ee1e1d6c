"""An agent's side of both doors."""

import json
from contextlib import asynccontextmanager
from itertools import count

from asgiref.sync import async_to_sync, sync_to_async
from django.test import Client as DjangoClient
from mcp import Client
from mcp.client.oauth import BearerAuth

from approvals.models import Event

CASE = {"summary": "Six jars arrived broken."}
_keys = count(1)


def refund(payment, amount=2550, currency="GBP"):
    return {
        "transaction_id": payment,
        "amount": amount,
        "currency": currency,
        "reason": "requested_by_customer",
    }


def events(type):
    return list(Event.objects.filter(type=type).select_related("personal").order_by("id"))


class Rest:
    """Through Django's whole middleware, in this process."""

    def __init__(self, secret):
        self.secret = secret
        self.client = DjangoClient(
            enforce_csrf_checks=True, headers={"Authorization": f"Bearer {secret}"}
        )

    def get(self, path, **query):
        return self.client.get(f"/api/v1/{path}", query)

    def post(self, path, body=b"", key=None):
        return self.client.post(
            f"/api/v1/{path}",
            body if isinstance(body, bytes) else json.dumps(body),
            content_type="application/json",
            headers={} if key is None else {"Idempotency-Key": key},
        )

    def stage(self, tool, arguments, key=None, case=CASE):
        body = {"tool": tool, "arguments": arguments, "case": case}
        return self.post("actions", body, key or f"key-{next(_keys)}")

    def read(self, tool, **arguments):
        return self.post(f"reads/{tool}", arguments)

    def for_customer(self, customer, **more):
        return Rest(self.post("tokens", {"customer": customer, **more}).json()["token"])


@asynccontextmanager
async def mcp_client(web, secret, path="/mcp", mode="auto"):
    async with Client(web.url + path, auth=BearerAuth(secret), mode=mode) as client:
        yield client


async def called(client, name, **arguments):
    """The structured result, which must be what the text says too."""
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content[0].text
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


async def refused(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error, result.content[0].text
    return json.loads(result.content[0].text)


def run(scenario):
    """Run a coroutine while this thread stays free for what it hands to `sync`."""

    async def awaited():
        return await scenario

    return async_to_sync(awaited)()


async def sync(work):
    return await sync_to_async(work)()
