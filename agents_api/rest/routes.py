import re
from typing import Any

from csp.decorators import csp_update
from django.http import HttpRequest, HttpResponse
from ninja.security import HttpBearer
from pydantic import BaseModel

from agents_api import batches, bodies, conversations, operations, schemas
from agents_api.callers import identify, throttle
from agents_api.problems import problem_of
from agents_api.rest.openapi import (
    BATCH_EXAMPLE,
    DESCRIPTION,
    IDEMPOTENCY_KEY,
    REFUND_EXAMPLE,
    THREAD,
    TRANSCRIPT_EXAMPLE,
    Api,
    described,
)
from agents_api.thread_header import THREAD_HEADER, lines_in, with_thread
from approvals.agents.agent_view import ActionView
from approvals.agents.batch_view import BatchView
from approvals.agents.calls import refusals_recorded
from approvals.policy.menu import Caller
from approvals.tools.results import encoded
from approvals.values.errors import Invalid, Refusal
from approvals.values.redaction import excerpt


class AgentRequest(HttpRequest):
    auth: Caller


class KeyOrToken(HttpBearer):
    def __call__(self, request: HttpRequest) -> Caller:
        return self.authenticate(request, request.META.get("HTTP_AUTHORIZATION", ""))

    def authenticate(self, request: HttpRequest, token: str) -> Caller:
        caller = identify(token)
        throttle(caller)
        return caller


api = Api(
    title="Secondkey API",
    version="1",
    description=DESCRIPTION,
    urls_namespace="api",
    auth=KeyOrToken(),
    # Swagger UI's stylesheet holds its own icons.
    docs_decorator=csp_update({"img-src": ["'self'", "data:"]}),
)


@api.exception_handler(Exception)
def refuse(request: HttpRequest, error: Exception) -> HttpResponse:
    problem = problem_of(error)
    return HttpResponse(problem.body, status=problem.status, headers=problem.headers)


@api.post(
    "/actions",
    summary="Stage a write",
    response={201: ActionView, 200: ActionView},
    tags=["Actions"],
    openapi_extra=described(
        403, body=schemas.Write, example=REFUND_EXAMPLE, headers=[IDEMPOTENCY_KEY, THREAD]
    ),
)
def stage(request: AgentRequest) -> HttpResponse:
    """The same key and request again give 200, `Idempotent-Replayed: true` and the same action."""
    body = _body(request, "stage")
    action, created = operations.stage(_with_thread(request), body, _idempotency_key(request))
    response = _reply(action, 201 if created else 200)
    if created:
        response["Location"] = f"{request.path}/{action.id}"
    else:
        response["Idempotent-Replayed"] = "true"
    return response


@api.get(
    "/actions",
    summary="List your actions, newest first",
    response=schemas.ActionPage,
    tags=["Actions"],
    openapi_extra=described(422, query=schemas.Listing),
)
def list_actions(request: AgentRequest) -> HttpResponse:
    return _reply(operations.list_actions(request.auth, _query(request, "list_actions")))


@api.post(
    "/actions/preview",
    summary="See what a write would lead to, staging nothing",
    response=schemas.Preview,
    tags=["Actions"],
    openapi_extra=described(403, body=schemas.Write, example=REFUND_EXAMPLE, headers=[THREAD]),
)
def preview(request: AgentRequest) -> HttpResponse:
    return _reply(operations.preview(_with_thread(request), _body(request, "preview")))


@api.get(
    "/actions/{action_id}",
    summary="Read an action, or wait for its outcome",
    response=ActionView,
    tags=["Actions"],
    openapi_extra=described(404, 422, query=schemas.Status),
)
def get_action(request: AgentRequest, action_id: str) -> HttpResponse:
    """A wait that runs out returns the action as it stands. That is not a rejection."""
    asked = _query(request, "get_action") | {"action_id": action_id}
    return _reply(operations.get_action(request.auth, asked))


@api.post(
    "/actions/{action_id}/cancel",
    summary="Withdraw an action that has not been sent",
    response=ActionView,
    tags=["Actions"],
    openapi_extra=described(403, 404, 409, 422),
)
def cancel_action(request: AgentRequest, action_id: str) -> HttpResponse:
    return _reply(operations.cancel_action(request.auth, {"action_id": action_id}))


@api.post(
    "/actions/{action_id}/answer",
    summary="Answer a reviewer's question",
    response=ActionView,
    tags=["Actions"],
    openapi_extra=described(403, 404, 409, body=schemas.Answer),
)
def answer_question(request: AgentRequest, action_id: str) -> HttpResponse:
    body = _body(request, "answer") | {"action_id": action_id}
    return _reply(operations.answer_question(request.auth, body))


@api.post(
    "/batches",
    summary="Stage up to 10,000 writes of one tool",
    response={202: BatchView},
    tags=["Batches"],
    openapi_extra=described(
        403, body=batches.NewBatch, example=BATCH_EXAMPLE, headers=[IDEMPOTENCY_KEY, THREAD]
    ),
)
def stage_batch(request: AgentRequest) -> HttpResponse:
    """Rows are checked in the background. The same key and items again give the same batch."""
    body = _body(request, "stage_batch")
    batch, created = batches.stage_batch(_with_thread(request), body, _idempotency_key(request))
    response = _reply(batch, 202)
    response["Location"] = f"{request.path}/{batch.id}"
    if not created:
        response["Idempotent-Replayed"] = "true"
    return response


@api.get(
    "/batches/{batch_id}",
    summary="Read a batch's progress",
    response=BatchView,
    tags=["Batches"],
    openapi_extra=described(404),
)
def get_batch(request: AgentRequest, batch_id: str) -> HttpResponse:
    return _reply(batches.get_batch(request.auth, batch_id))


@api.get(
    "/batches/{batch_id}/rows",
    summary="List a batch's rows, each with its action or why it was refused",
    response=batches.RowPage,
    tags=["Batches"],
    openapi_extra=described(404, 422, query=batches.RowQuery),
)
def list_batch_rows(request: AgentRequest, batch_id: str) -> HttpResponse:
    return _reply(batches.list_rows(request.auth, batch_id, _query(request, "list_batch_rows")))


@api.post(
    "/batches/{batch_id}/cancel",
    summary="Stop a batch, and cancel every row that has not been sent",
    response=BatchView,
    tags=["Batches"],
    openapi_extra=described(404, 409),
)
def cancel_batch(request: AgentRequest, batch_id: str) -> HttpResponse:
    return _reply(batches.cancel_batch(request.auth, batch_id))


@api.get(
    "/changes",
    summary="Read the changes to your actions, oldest first, or wait for one",
    response=conversations.Feed,
    tags=["Actions"],
    openapi_extra=described(422, query=conversations.FeedQuery),
)
def list_changes(request: AgentRequest) -> HttpResponse:
    """For applications that cannot take webhooks. No change ever appears behind a cursor."""
    return _reply(conversations.list_changes(request.auth, _query(request, "list_changes")))


@api.put(
    "/threads/{path:thread}/transcript",
    summary="Supply a thread's conversation, for reviewers to read",
    response=conversations.StoredTranscript,
    tags=["Threads"],
    openapi_extra=described(403, 404, body=conversations.NewTranscript, example=TRANSCRIPT_EXAMPLE),
)
def put_transcript(request: AgentRequest, thread: str) -> HttpResponse:
    """Before or after staging, as often as you like. Percent-encode the thread's name."""
    body = _body(request, "put_transcript")
    return _reply(conversations.put_transcript(request.auth, thread, body))


@api.get(
    "/tools",
    summary="List the tools you may call",
    response=schemas.Menu,
    tags=["Tools"],
    openapi_extra=described(),
)
def list_tools(request: AgentRequest) -> HttpResponse:
    return _reply(operations.list_tools(request.auth))


@api.post(
    "/reads/{tool}",
    summary="Run a read",
    response=dict[str, Any],
    tags=["Tools"],
    openapi_extra=described(403, body={"type": "object"}, example={"transaction_id": "ch_123"}),
)
def read(request: AgentRequest, tool: str) -> HttpResponse:
    """The body is the tool's arguments. The result is redacted, and cut to the tool's size."""
    with refusals_recorded(request.auth, "read"):
        arguments = bodies.parse_arguments(request.read(bodies.MAX_BODY_BYTES + 1))
    return _reply(operations.read(request.auth, tool, arguments))


@api.post(
    "/tokens",
    summary="Mint a token that is confined to one customer",
    response={201: schemas.Token},
    tags=["Tokens"],
    openapi_extra=described(403, body=schemas.TokenRequest, example={"customer": "cus_123"}),
)
def mint_token(request: AgentRequest) -> HttpResponse:
    """Only for a per-customer key, which the host application keeps away from the model."""
    return _reply(operations.mint_token(request.auth, _body(request, "mint_token")), 201)


def _body(request: AgentRequest, operation: str) -> dict[str, Any]:
    with refusals_recorded(request.auth, operation):
        most = bodies.size_for(request.path_info)
        return bodies.parse(request.read(most.bytes + 1), most)


def _query(request: AgentRequest, operation: str) -> dict[str, Any]:
    with refusals_recorded(request.auth, operation):
        for name, values in request.GET.lists():
            if len(set(values)) > 1:
                field, message = excerpt(name, 200), "is given twice: send it once"
                errors = [{"field": field, "message": message}]
                raise Invalid("invalid_arguments", f"{field}: {message}.", errors=errors)
    return {name: value or None for name, value in request.GET.items()}


def _with_thread(request: AgentRequest) -> Caller:
    given = request.headers.get(THREAD_HEADER)
    received = request.META.get("asgi.scope", {}).get("headers")
    lines = lines_in(received) if received else [given.encode("latin-1")] if given else []
    return with_thread(request.auth, lines)


def _idempotency_key(request: AgentRequest) -> str | None:
    header: str | None = request.META.get("HTTP_IDEMPOTENCY_KEY")
    if header is None:
        return None
    with refusals_recorded(request.auth, "stage"):
        if _is_repeated(request, header):
            advice = "The Idempotency-Key header is given twice. Send it once."
            raise Refusal("idempotency_key_required", advice)
    # As UTF-8, so that a key names the same action over MCP.
    key = header.encode("latin-1").decode(errors="surrogateescape").strip()
    quoted = re.fullmatch(r'"((?:[^"\\]|\\["\\])*)"', key)
    return re.sub(r"\\(.)", r"\1", quoted[1]) if quoted else key


def _is_repeated(request: AgentRequest, key: str) -> bool:
    """Repeated lines arrive joined by commas, which would make another key of them."""
    lines = [name for name, _ in request.META.get("asgi.scope", {}).get("headers", ())]
    # A key may hold a comma. A client or a proxy that joins lines itself adds a space after it.
    joined = key.strip().split(", ")
    return lines.count(b"idempotency-key") > 1 or (len(joined) > 1 and len(set(joined)) == 1)


def _reply(value: BaseModel | dict[str, Any], status: int = 200) -> HttpResponse:
    body = value.model_dump_json() if isinstance(value, BaseModel) else encoded(value)
    return HttpResponse(
        body, status=status, content_type="application/json", headers={"Cache-Control": "no-store"}
    )
