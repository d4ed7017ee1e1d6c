"""The OpenAPI document. Views pass raw values on, so requests are described here by hand."""

from collections.abc import Sequence
from typing import Any

from ninja import NinjaAPI

from agents_api import bodies
from agents_api.inlining import Schema, reply_schema, request_schema
from agents_api.problems import MEDIA_TYPE, Problem
from agents_api.schemas import Request
from agents_api.thread_header import THREAD_HEADER
from approvals.values import strict_json
from approvals.values.ties import MAX_THREAD_CHARACTERS

DESCRIPTION = f"""\
Stage a write, let a person decide, and hear the outcome. `GET /tools` gives each tool's schema,
with the unit of its amounts. States and error codes are open sets. A body may have
{bodies.MAX_BODY_BYTES:,} bytes, {strict_json.MAX_VALUES:,} values and {strict_json.MAX_NESTING}
levels, and a batch {bodies.BATCH.bytes:,} bytes and {bodies.BATCH.values:,} values. All but
batches are also served over MCP at `/mcp`, `/mcp/strict` and `/mcp/compact`.
"""

IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "required": True,
    "description": "Names this one request, such as ticket-881-refund. Keep it when you retry.",
    "schema": {"type": "string", "minLength": 1, "maxLength": 255},
}

THREAD = {
    "in": "header",
    "name": THREAD_HEADER,
    "description": "Your own name for the conversation, in UTF-8. It wins over the body's "
    "`thread`, and a token's wins over both.",
    "schema": {"type": "string", "maxLength": MAX_THREAD_CHARACTERS},
}

REFUND_EXAMPLE = {
    "tool": "refund_payment",
    "arguments": {
        "transaction_id": "ch_123",
        "amount": 2550,
        "currency": "GBP",
        "reason": "requested_by_customer",
    },
    "case": {
        "summary": "Six jars arrived broken. The customer sent photos.",
        "evidence": [{"label": "Ticket 881", "url": "https://help.example.com/881"}],
        "claims": {"amount_paid": 16589, "disputed": False},
    },
}

BATCH_EXAMPLE = {
    "tool": "refund_payment",
    "case": {"summary": "Deliveries failed during the outage of 3 March."},
    "items": [{"idempotency_key": "outage-order-881", "arguments": REFUND_EXAMPLE["arguments"]}],
}

TRANSCRIPT_EXAMPLE = {
    "messages": [
        {"role": "user", "text": "Six of my jars arrived broken."},
        {"role": "assistant", "text": "I am sorry. I will ask for a refund."},
    ]
}

_REFUSALS = {
    400: "The body is not JSON, or the idempotency key is missing or repeated",
    401: "No valid key or token",
    403: "Not granted, not listed, denied by policy or over budget",
    404: "No such action or batch among yours",
    409: "The action or batch has moved on",
    413: "The body is too large",
    422: "Invalid: `detail` says what to fix",
    429: "Too many calls: wait as `Retry-After` says",
    503: "The database or the provider did not answer: wait as `Retry-After` says",
}


class Api(NinjaAPI):
    def get_openapi_operation_id(self, operation: Any) -> str:
        return str(operation.view_func.__name__)

    def get_openapi_schema(self, **options: Any) -> Any:
        document = super().get_openapi_schema(**options)
        document["components"]["schemas"]["Problem"] = reply_schema(Problem) | {
            "required": ["type", "title", "status", "code", "detail"]
        }
        return document


def described(
    *refusals: int,
    body: type[Request] | Schema | None = None,
    example: Schema | None = None,
    query: type[Request] | None = None,
    headers: Sequence[Schema] = (),
) -> Schema:
    """One route's request, and the refusals it can give beyond those that every route can."""
    statuses = sorted({*refusals, 401, 429, 503, *((400, 413, 422) if body else ())})
    problem = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    fields = _outside_the_path(query)["properties"] if query else {}
    route: Schema = {
        "responses": {s: {"description": _REFUSALS[s], "content": problem} for s in statuses},
        "parameters": [
            *headers,
            *(
                {"in": "query", "name": name, "description": field.get("description", "")}
                | {"schema": field}
                for name, field in fields.items()
            ),
        ],
    }
    if body:
        content = {"schema": body if isinstance(body, dict) else _outside_the_path(body)}
        content |= {"example": example} if example else {}
        route["requestBody"] = {"required": True, "content": {"application/json": content}}
    return route


def _outside_the_path(model: type[Request]) -> Schema:
    schema = request_schema(model)
    schema["properties"].pop("action_id", None)
    return schema | {
        "required": [name for name in schema.get("required", []) if name != "action_id"]
    }
