"""The menu as a model in OpenAI's strict mode gets it, and what such a model then sends."""

import json
import re
from copy import deepcopy

import pytest
from agents.mcp import MCPServerStreamableHttp
from agents.strict_schema import ensure_strict_json_schema
from jsonschema import validate

from agents_api.mcp import compact, narrow, strict
from approvals.access.tokens import authenticate
from approvals.models import Action
from approvals.tools.json_schema.structure import walk
from approvals.values.errors import Invalid
from tests.agents_api.clients import CASE, refund, run

# What OpenAI's guide to structured outputs lists as supported.
KEYWORDS = {
    *("type", "description", "enum", "const", "anyOf", "properties", "required", "items"),
    *("additionalProperties", "pattern", "format", "minItems", "maxItems", "multipleOf"),
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"),
}
BOOKING = {
    "type": "object",
    "properties": {
        "seats": {"type": "integer", "minimum": 1, "default": 2},
        "cabin": {"enum": ["economy", "business"]},
        "link": {"type": "string", "format": "uri"},
        "extras": {"type": "object"},
        "preview": {"type": "boolean"},
        "pay": {"oneOf": [{"type": "integer"}, {"type": "string", "minLength": 3}]},
        "people": {
            "type": "array",
            "uniqueItems": True,
            "items": {
                "type": "object",
                "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
                "required": ["name"],
            },
        },
    },
    "required": ["people"],
}


def own_tool(name, schema):
    return (
        f'[tools.{name}]\nconnector = "office"\neffect = "irreversible"\n'
        f"arguments = '{json.dumps(schema)}'\n"
    )


def converted(schema):
    return ensure_strict_json_schema(deepcopy(schema), _reject_open_objects=True)


def test_every_built_in_write_converts_to_strict_on_the_ordinary_menu(world, host):
    callers = world.caller, authenticate(host.for_customer("cus_1").secret)
    tools = [tool for caller in callers for tool in narrow.tools(caller)]

    assert sum("case" in tool.input_schema["properties"] for tool in tools) >= 5
    for tool in tools:
        for at, part in walk(converted(tool.input_schema), tool.name):
            assert part.keys() <= KEYWORDS | {"minLength", "maxLength", "default"}, at


def test_the_strict_menu_needs_no_converting_and_takes_null_for_what_is_optional(world):
    world.configure(own_tool("book", BOOKING))
    world.grant("book")
    world.office.always_reply("check", {"target": "trip_1", "facts": {}})
    schemas = {tool.name: tool.input_schema for tool in strict.tools(world.caller)}
    for name, schema in schemas.items():
        assert converted(schema) == schema, name
        assert all(part.keys() <= KEYWORDS for _, part in walk(schema, name)), name

    sent = dict.fromkeys(schemas["book"]["properties"]) | {
        "people": [{"name": "Ada", "age": None}],
        "preview": True,
        "idempotency_key": "k",
        "case": {"summary": "Why.", "evidence": None, "claims": [{"name": "paid", "value": 5}]},
    }
    validate(sent, schemas["book"])
    action = Action.objects.get(id=narrow.call(world.caller, "book", sent).result.id)

    assert action.arguments == {"people": [{"name": "Ada"}], "seats": 2, "preview": True}
    assert action.case["claims"] == {"paid": 5}
    assert ("extras" in sent, "secondkey_preview" in sent) == (False, True)


def test_a_tool_that_needs_a_free_form_argument_is_offered_as_it_is():
    schema = BOOKING | {"required": ["extras"]}
    assert strict.strict(schema) == schema


def test_both_forms_of_claims_are_the_same_request(world, rest):
    arguments, claims = refund(world.payment(currency="GBP")), {"amount_paid": 1, "disputed": False}
    listed = [{"name": name, "value": value} for name, value in claims.items()]

    statuses = [
        rest.stage("refund_payment", arguments, "k", CASE | {"claims": form}).status_code
        for form in (claims, listed, [*listed, {"name": "disputed", "value": True}])
    ]

    assert statuses == [201, 200, 422]
    assert rest.stage("refund_payment", arguments, "l", CASE | {"claims": [1]}).status_code == 422


def test_a_preview_over_mcp_stages_nothing_and_a_doubtful_flag_is_refused(world):
    arguments = refund(world.payment(currency="GBP"))
    whole = arguments | {"case": CASE, "idempotency_key": "k"}
    compactly = {"tool": "refund_payment", "arguments": arguments, "preview": "true"}

    previews = [
        narrow.call(world.caller, "refund_payment", whole | {"preview": True}).result,
        compact.call(world.caller, "write", compactly).result,
    ]
    with pytest.raises(Invalid, match="preview"):
        narrow.call(world.caller, "refund_payment", whole | {"preview": "perhaps"})

    assert [preview.outcome for preview in previews] == ["reviewed", "reviewed"]
    assert not Action.objects.exists()


def test_the_agents_sdk_connects_and_is_suggested_a_wait_within_its_timeout(web, world):
    headers = {"Authorization": f"Bearer {world.key}", "Secondkey-Thread": "ticket/881"}
    asked = refund(world.payment(currency="GBP")) | {"case": CASE, "idempotency_key": "k"}
    asked |= {"after": None, "preview": None}

    async def scenario():
        async with MCPServerStreamableHttp(
            {"url": f"{web.url}/mcp/strict", "headers": headers}, client_session_timeout_seconds=60
        ) as server:
            tools = {tool.name: tool.input_schema for tool in await server.list_tools()}
            staged = await server.call_tool("refund_payment", asked | {"thread": "a model's"})
            return tools["get_action"]["properties"]["wait"], staged.structured_content

    wait, action = run(scenario())

    suggested = int(re.search(r"Use (\d+)", wait["description"])[1])
    default = MCPServerStreamableHttp({"url": web.url}).client_session_timeout_seconds
    assert suggested + 1 < default
    assert action["thread"] == "ticket/881"
