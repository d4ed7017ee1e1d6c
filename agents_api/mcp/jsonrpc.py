"""JSON-RPC's errors, for a message that reaches no method."""

import json
from typing import Any

from mcp import types
from starlette.responses import JSONResponse, Response
from starlette.types import Message, Send

from agents_api import bodies
from agents_api.problems import problem_of
from approvals.values.errors import Refusal


def message_in(body: bytes) -> dict[str, Any]:
    message = bodies.parse_any(body)
    if not isinstance(message, dict):
        raise Refusal("invalid_request", "Send one JSON object at a time. MCP has no batches.")
    # The SDK would take it for a notification, and drop the call without a word.
    if "id" in message and type(message["id"]) not in (str, int):
        raise Refusal("invalid_request", "A request's id must be a string or an integer.")
    # PHP writes an empty object as an empty list.
    if message.get("params") == []:
        message["params"] = {}
    if isinstance(params := message.get("params"), dict) and params.get("arguments") == []:
        params["arguments"] = {}
    return message


def refusal(error: Exception) -> Response:
    problem = problem_of(error)
    if problem.status != 400:
        return Response(problem.body, problem.status, problem.headers)
    code = types.PARSE_ERROR if problem.code == "invalid_json" else types.INVALID_REQUEST
    return JSONResponse({"jsonrpc": "2.0", "error": {"code": code, "message": problem.detail}}, 400)


def without_null_ids(send: Send, request_id: str | int | None) -> Send:
    """The SDK's own errors say `id: null`. MCP wants the request's id, or else none."""
    held: list[Message] = []

    async def mended(message: Message) -> None:
        if message.get("status", 0) >= 400:
            held.append(message)
        elif not held:
            await send(message)
        elif message.get("more_body"):
            held.append(message)
        else:
            start, *pieces = *held, message
            body = _with_id(b"".join(piece.get("body", b"") for piece in pieces), request_id)
            headers = [line for line in start["headers"] if line[0].lower() != b"content-length"]
            await send({**start, "headers": [*headers, (b"content-length", b"%d" % len(body))]})
            await send({**message, "body": body})

    return mended


def _with_id(body: bytes, request_id: str | int | None) -> bytes:
    if not body.startswith(b"{"):
        return body
    reply = json.loads(body)
    reply.pop("id", None)
    return json.dumps(reply if request_id is None else reply | {"id": request_id}).encode()
