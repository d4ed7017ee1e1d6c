"""`GET /actions/{id}?wait=`. Django answers at once, and this layer does the waiting."""

from starlette.datastructures import Headers, MutableHeaders, QueryParams
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from agents_api.problems import problem_of
from agents_api.schemas import Status
from agents_api.waiting import Waits
from approvals.agents.agent_view import ActionView


def is_long_poll(scope: Scope) -> bool:
    return (
        scope["method"] == "GET"
        and scope["path"].startswith("/api/v1/actions/")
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
        action = ActionView.model_validate_json(body)
        asked = Status.read({"action_id": "", "wait": QueryParams(scope["query_string"])["wait"]})
        authorization = Headers(scope=scope)["authorization"]
        try:
            action = await waits.follow(authorization, action, asked.wait, receive)
            body = action.model_dump_json().encode()
        except Exception as error:
            problem = problem_of(error)
            status, body = problem.status, problem.body
            headers.update(problem.headers)
    del headers["content-length"]
    await Response(body, status, headers)(scope, receive, send)
