"""An upstream's schemas, cut for menus and narrowed by `fixed` and `require`."""

import json
import random
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from approvals.config import loading
from approvals.config.stored import from_stored, to_stored
from approvals.connectors.protocol import Operation
from approvals.tools.arguments import normalise
from approvals.tools.json_schema.flattening import CUT_NOTE, MAX_MENU_BYTES, MAX_MENU_REPEATS
from approvals.tools.offered_arguments import offered_arguments
from approvals.values.errors import Invalid
from tests.approvals.upstreams.shop import TOOLS, accept

TEXT = {"type": "string"}
FILE = """
version = 1
connectors.up = { kind = "mcp", url = "http://127.0.0.1:9/mcp" }
[tools.act]
connector = "up"
effect = "irreversible"
"""


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def thing(required=(), **fields):
    return {"type": "object", "properties": fields, "required": [*required]}


def nullable(schema):
    return {"anyOf": [schema, {"type": "null"}], "default": None}


def tool_with(schema, keys=""):
    """As it is read back from the database."""
    file = loading.parse(FILE + keys, "ops.toml", Path())
    config = loading.resolve(file, {"up": {"act": Operation("act", "", schema)}}, "ops.toml")
    return from_stored(json.loads(to_stored(config)), 1).tools["act"]


def refusal(tool, arguments):
    with pytest.raises(Invalid) as error:
        normalise(tool, arguments)
    return error.value.message


NODE = thing(["n"], n={"type": "integer"}, next=nullable(ref("Node")))
LIST = thing(first=ref("Node")) | {"$defs": {"Node": NODE}}
MONEY = thing(["value", "currency"], value=TEXT, currency={"enum": ["USD", "EUR"]})
BODY = {
    "allOf": [thing(amount=nullable(ref("Money"))), thing(location=TEXT, tags={"type": "object"})]
}
REFUND = thing(["id"], id=TEXT, body=ref("Body")) | {"$defs": {"Money": MONEY, "Body": BODY}}


def test_a_recursive_schema_is_cut_in_the_menu_and_checked_in_full():
    tool = tool_with(LIST)
    menu = json.dumps(offered_arguments(tool))
    assert (menu.count('"n": '), menu.count(CUT_NOTE), "$" in menu) == (MAX_MENU_REPEATS, 1, False)

    good, bad = {"n": 0}, {"n": "last"}
    for n in range(8):
        good, bad = {"n": n, "next": good}, {"n": n, "next": bad}
    assert normalise(tool, {"first": good}) == {"first": good}
    assert f"first{'.next' * 8}.n: must be of type integer" in refusal(tool, {"first": bad})


def test_definitions_that_multiply_stay_small_and_mean_the_same():
    chance, names = random.Random(12), [f"D{n}" for n in range(12)]

    def field():
        to = ref(chance.choice(names))
        return chance.choice([to, nullable(to), {"type": "array", "items": to}, {"allOf": [to]}])

    def value(depth):
        if depth == 0 or chance.random() < 0.1:
            return chance.choice([{}, {}, [], None, {"id": 1}, {"id": "x"}])
        inner = value(depth - 1)
        return {chance.choice("abcd"): [inner] if chance.random() < 0.15 else inner}

    definitions = {name: thing(id=TEXT, **{key: field() for key in "abcd"}) for name in names}
    schema = thing(root=ref("D0")) | {"$defs": definitions}
    tool, reference = tool_with(schema), Draft202012Validator(schema)
    assert len(json.dumps(offered_arguments(tool))) < 2 * MAX_MENU_BYTES

    samples = [{"root": value(9)} for _ in range(300)]
    verdicts = [reference.is_valid(sample) for sample in samples]
    assert [tool.validator.is_valid(sample) for sample in samples] == verdicts
    assert 20 < sum(verdicts) < 280


@pytest.mark.parametrize(
    ("schema", "told"),
    [
        (thing(a=ref("A")) | {"$defs": {"A": {"anyOf": [ref("A")]}}}, "is defined as itself"),
        (thing(a={"$ref": "other.json"}), "none is ever fetched"),
        (thing(a={"type": "file"}), "not a JSON Schema"),
        (thing(a={"allOf": 3}), "not a JSON Schema"),
        (thing(a={"const": float("nan")}), "not a JSON Schema"),
        (TEXT, 'must have type = "object"'),
    ],
)
def test_an_unusable_schema_is_refused_unless_the_table_has_its_own(schema, told):
    with pytest.raises(loading.ConfigError, match=told):
        tool_with(schema)
    assert tool_with(schema, 'arguments = { type = "object" }').operation.name == "act"


def test_an_upstreams_default_is_shown_and_not_sent():
    tool = tool_with(thing(notify={"type": "boolean", "default": True}))
    assert offered_arguments(tool)["properties"]["notify"]["default"] is True
    assert normalise(tool, {}) == {}


@pytest.mark.parametrize("body", [{}, {"body": None}, {"body": {}}, {"body": {"amount": None}}])
def test_a_required_path_cannot_be_left_out_or_null(body):
    assert normalise(tool_with(REFUND), {"id": "1", **body})
    assert "arguments.body" in refusal(
        tool_with(REFUND, 'require = ["body.amount"]'), {"id": "1", **body}
    )


@pytest.mark.parametrize(
    "fixed",
    [
        '{ "body.location" = "L1", "body.amount.currency" = "EUR", "body.tags.by" = "bot" }',
        '{ body.location = "L1", body.amount = { currency = "EUR" }, body.tags = { by = "bot" } }',
    ],
)
def test_a_fixed_argument_is_hidden_filled_in_and_not_the_agents_to_choose(fixed):
    tool = tool_with(REFUND, f"fixed = {fixed}")
    menu = json.dumps(offered_arguments(tool))
    assert [word for word in ("location", "currency", "bot", "value") if word in menu] == ["value"]

    arguments = normalise(tool, {"id": "1", "body": '{"amount": {"value": "5.00"}}'})
    amount = {"value": "5.00", "currency": "EUR"}
    assert arguments["body"] == {"amount": amount, "location": "L1", "tags": {"by": "bot"}}
    assert normalise(tool, arguments) == arguments
    arguments["body"]["location"] = "L2"
    assert "body.location: is set by the configuration" in refusal(tool, arguments)


def test_fixing_one_entry_of_a_free_form_object_leaves_the_rest_to_the_agent():
    tool = tool_with(thing(tags={"type": "object"}), 'fixed = { "tags.by" = "bot" }')
    assert [*offered_arguments(tool)["properties"]] == ["tags"]
    assert normalise(tool, {"tags": {"a": "b"}}) == {"tags": {"a": "b", "by": "bot"}}


def test_a_path_may_lead_below_the_cut():
    tool = tool_with(LIST, f'require = ["first{".next" * 4}"]')
    chain = {"n": 0}
    for n in range(3):
        chain = {"n": n, "next": chain}
    assert "is required" in refusal(tool, {"first": chain})
    assert normalise(tool, {"first": {"n": 9, "next": chain}})


@pytest.mark.parametrize(
    ("keys", "told"),
    [
        ('require = ["body.amuont"]', "require: there is no argument body.amuont: did you mean"),
        ("fixed = { body.locatoin = 'L1' }", "did you mean body.location?"),
        ("fixed = { 'body.amount.currency' = 'GBP' }", "breaks its schema"),
        ("fixed = { 'body.tags.a' = 1, body.tags = {} }", "body.tags is fixed twice"),
        ("fixed = { 'id.x' = 1 }", "there is no argument id.x"),
        ("fixed = { 'body.tags.a' = nan }", "no nan"),
    ],
)
def test_a_path_or_value_that_cannot_work_is_refused(keys, told):
    with pytest.raises(loading.ConfigError) as error:
        tool_with(REFUND, keys)
    assert told in error.value.message


def test_a_fixed_value_is_approved_and_sent_and_a_new_one_cancels_what_waits(world, shop):
    accept(world, shop, f"{TOOLS}fixed = {{ amount = 5 }}")
    sent, waiting = (world.stage("credit_order", order_id="ord_1") for _ in range(2))
    assert sent.arguments == {"order_id": "ord_1", "amount": 5}
    world.run(sent)
    assert shop.ledger[0].arguments == sent.arguments

    accept(world, shop, f"{TOOLS}fixed = {{ amount = 500 }}")
    assert world.fresh(waiting).state == "cancelled"
