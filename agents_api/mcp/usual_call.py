"""Recognise a well-formed tool call of revision 2026-07-28, and answer without the SDK's server.

Such a call is one POST that stands alone, so the thread that admits it can also run it. Every test
here is the SDK's own, and whatever fails one goes to the SDK, which words the error.
"""

from typing import Any, NamedTuple

from mcp import types
from mcp.server.streamable_http import check_accept_headers
from mcp.shared import inbound
from mcp_types import SERVER_INFO_META_KEY
from mcp_types.methods import validate_client_request
from pydantic import ValidationError
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

_METHOD = "tools/call"
_JSON = "application/json"


class UsualCall(NamedTuple):
    id: types.RequestId
    name: str

    def response(self, result: types.CallToolResult, server_info: dict[str, Any]) -> Response:
        answer = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        answer["_meta"] = {SERVER_INFO_META_KEY: server_info}
        body = to_json({"jsonrpc": "2.0", "id": self.id, "result": answer}, inf_nan_mode="null")
        return Response(body, media_type=_JSON)


def usual_call(request: Request, body: bytes) -> UsualCall | None:
    headers = request.headers
    accepts_json, _ = check_accept_headers(request)
    if not (
        headers.get(inbound.MCP_METHOD_HEADER) == _METHOD
        and headers.get("content-type", "").lower().startswith(_JSON)
        and accepts_json
        and inbound.find_duplicated_routing_header(headers.items()) is None
    ):
        return None
    try:
        message = types.JSONRPCRequest.model_validate_json(body)
        route = inbound.classify_inbound_request(vars(message), headers=headers)
        if isinstance(route, inbound.InboundLadderRejection):
            return None
        validate_client_request(_METHOD, route.protocol_version, message.params)
        params = types.CallToolRequestParams.model_validate(message.params, by_name=False)
    except ValidationError:
        return None
    return UsualCall(message.id, params.name)
