"""`wait` on an action or the feed. Django answers at once, and this layer does the waiting."""

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agents_api.conversations import Feed, FeedQuery
from agents_api.problems import problem_of
from agents_api.schemas import Status
from agents_api.waiting import Waits
from approvals.agents.agent_view import ActionView

_FEED = "/api/v1/changes"


def is_long_poll(scope: Scope) -> bool:
    return (
        scope["method"] == "GET"
        and (scope["path"].startswith("/api/v1/actions/") or scope["path"] == _FEED)
        and bool(QueryParams(scope["query_string"]).get("wait"))
    )


async def long_poll(
    django: ASGIApp, waits: Waits, scope: Scope, receive: Receive, send: Send
) -> None:
    messages: list[Message] = []

    async def keep(message: Message) -> None:
        messages.append(message)

    await django(scope, receive, keep)
    status, headers = messages[0]["status"], MutableHeaders(raw=list(messages[0]["headers"]))
    body = b"".join(message.get("body", b"") for message in messages)
    if status == 200:
        try:
            body = (await _waited(waits, body, scope, receive)).model_dump_json().encode()
        except Exception as error:
            problem = problem_of(error)
            status, body = problem.status, problem.body
            headers.update(problem.headers)
    del headers["content-length"]
    await Response(body, status, headers)(scope, receive, send)


async def _waited(waits: Waits, body: bytes, scope: Scope, receive: Receive) -> ActionView | Feed:
    authorization, query = Headers(scope=scope)["authorization"], QueryParams(scope["query_string"])
    if scope["path"] == _FEED:
        page, asked = Feed.model_validate_json(body), FeedQuery.read(dict(query))
        return await waits.follow_feed(authorization, page, asked, receive)
    seconds = Status.read({"action_id": "", "wait": query["wait"]}).wait
    return await waits.follow(authorization, ActionView.model_validate_json(body), seconds, receive)
