"""Everything an agent can do. Both doors hand over raw values, so they cannot differ."""

from dataclasses import asdict
from typing import Any, TypeVar

from django.db.models import Q

from agents_api import schemas
from agents_api.callers import throttle_tool
from agents_api.eligibility import refund_eligibility
from approvals.access import tokens
from approvals.agents import reads
from approvals.agents.agent_view import ActionView, view_of, views_of
from approvals.agents.calls import record_menu, record_status, refusals_recorded
from approvals.agents.keys import staged_with
from approvals.config.active import active
from approvals.lifecycle.asking import previewing, requests, staging
from approvals.models.actions import on_target
from approvals.policy.menu import Caller, menu, visible_actions
from approvals.tools.definition import Tool
from approvals.tools.offered_arguments import offered_arguments
from approvals.tools.reads import CHECK_REFUND_ELIGIBILITY
from approvals.tools.results import published
from approvals.values.errors import Invalid
from approvals.values.redaction import redact
from approvals.values.states import OPEN

Json = dict[str, Any]
R = TypeVar("R", bound=schemas.Request)


def stage(caller: Caller, raw: Json, idempotency_key: Any) -> tuple[ActionView, bool]:
    """The action, and whether this call created it."""
    write = request(schemas.Write, caller, "stage", raw)
    throttle_tool(caller, write.tool)
    action, created = staging.stage(
        caller,
        idempotency_key=idempotency_key,
        tool=write.tool,
        arguments=write.arguments,
        case=write.case,
        ties=write.ties,
    )
    return view_of(action), created


def preview(caller: Caller, raw: Json) -> schemas.Preview:
    write = request(schemas.Write, caller, "preview", raw)
    throttle_tool(caller, write.tool)
    seen = previewing.preview(
        caller, tool=write.tool, arguments=write.arguments, case=write.case, ties=write.ties
    )
    fields = asdict(seen) | {"code": seen.code or None, "title": seen.title or None}
    return schemas.Preview.model_validate(redact(fields))


def get_action(caller: Caller, raw: Json) -> ActionView:
    with refusals_recorded(caller, "get_action", raw):
        action = requests.find(caller, schemas.Status.read(raw).action_id)
    record_status(caller, "get_action", [action])
    return view_of(action)


def list_actions(caller: Caller, raw: Json) -> schemas.ActionPage:
    """Newest first."""
    actions = visible_actions(caller)
    with refusals_recorded(caller, "list_actions", raw):
        listing = schemas.Listing.read(raw)
        if listing.cursor:
            at = actions.filter(id=listing.cursor).values_list("created_at", flat=True).first()
            if at is None:
                raise Invalid("invalid_cursor", "Pass the last page's next_cursor as it came.")
            older = Q(created_at__lt=at) | Q(id__lt=listing.cursor)
            actions = actions.filter(older, created_at__lte=at)
    if listing.state:
        actions = actions.filter(state__in=OPEN if listing.state == "open" else [listing.state])
    if listing.target:
        actions = actions.filter(on_target(listing.target))
    if listing.thread:
        actions = actions.filter(thread=listing.thread)
    if listing.idempotency_key:
        actions = actions.filter(staged_with(caller, listing.idempotency_key))
    found = list(actions.order_by("-created_at", "-id")[: listing.limit + 1])
    page = found[: listing.limit]
    record_status(caller, "list_actions", page)
    cursor = page[-1].id if len(found) > len(page) else None
    return schemas.ActionPage(items=views_of(page), next_cursor=cursor)


def cancel_action(caller: Caller, raw: Json) -> ActionView:
    asked = request(schemas.ActionId, caller, "cancel", raw)
    return view_of(requests.cancel(caller, asked.action_id))


def answer_question(caller: Caller, raw: Json) -> ActionView:
    asked = request(schemas.Answer, caller, "answer", raw)
    return view_of(requests.answer(caller, asked.action_id, asked.answer))


def granted_tools(caller: Caller) -> dict[str, Tool]:
    config = active()
    tools = menu(config, caller)
    record_menu(caller, config.number, tools)
    return tools


def list_tools(caller: Caller) -> schemas.Menu:
    return schemas.Menu(
        items=[
            schemas.ToolView(
                name=tool.name,
                effect=tool.effect,
                description=tool.description,
                arguments=offered_arguments(tool),
                result=None if tool.is_write else published(tool),
            )
            for tool in granted_tools(caller).values()
        ]
    )


def read(caller: Caller, tool: str, arguments: Any) -> Json:
    throttle_tool(caller, tool)
    ours = tool == CHECK_REFUND_ELIGIBILITY.name
    source = refund_eligibility if ours else reads.ask_connector
    return reads.read(active(), caller, tool, arguments, source=source)


def mint_token(caller: Caller, raw: Json) -> schemas.Token:
    asked = request(schemas.TokenRequest, caller, "mint_token", raw)
    token, expires_at = tokens.mint(caller, **dict(asked))
    return schemas.Token(token=token, expires_at=expires_at)


def request(model: type[R], caller: Caller, operation: str, raw: Json) -> R:
    with refusals_recorded(caller, operation, raw):
        return model.read(raw)
