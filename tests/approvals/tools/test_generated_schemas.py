"""Schemas as pydantic and zod write them. Each file in `generated` comes from one zod object."""

import json
import re
from datetime import datetime
from decimal import Decimal
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import pytest
from jsonschema import Draft202012Validator
from pydantic import UUID4, BaseModel, Field, TypeAdapter

from agents_api.mcp.catalogue import described
from approvals.config.loading import ConfigError
from approvals.controls.configuration import check
from approvals.tools.arguments import normalise
from tests.approvals.tools.own import CONNECTOR, doubts, fields, own, refusal


class Tone(StrEnum):
    CALM = "calm"
    FIRM = "firm"


class Address(BaseModel):
    city: str = Field(max_length=40)
    zip: str | None = Field(default=None, pattern=r"^\d{5}$")


class Card(BaseModel):
    kind: Literal["card"]
    last4: str = Field(min_length=4, max_length=4)


class Bank(BaseModel):
    kind: Literal["bank"]
    days: int = 2


Payment = Annotated[Card | Bank, Field(discriminator="kind")]


class Order(BaseModel):
    id: str
    at: datetime | None = None
    uuid: UUID4 | None = None
    owner: str | None = "nobody"
    count: int = Field(default=1, gt=0)
    price: float = Field(default=None, multiple_of=0.01)
    total: Decimal | None = None
    home: Address = Field(default=None, description="Where they live.")
    work: Address | None = None
    point: tuple[float, float] | None = None
    labels: dict[str, float] | None = None
    pay: Payment | None = None
    tone: Tone | None = None


ORDERS = {
    "pydantic": Order.model_json_schema(),
    **{
        path.stem: json.loads(path.read_text())
        for path in sorted(Path(__file__).with_name("generated").glob("*.json"))
    },
}
CLEAN = {
    "id": "o_1",
    "at": "2026-03-31T14:30:00Z",
    "uuid": "3e4666bf-d5e5-4aa7-b8ce-cefe41c7568a",
    "owner": None,
    "count": 3,
    "price": 19.99,
    "home": {"city": "Leeds", "zip": "12345"},
    "work": None,
    "point": [1.5, 2],
    "labels": {},
    "pay": {"kind": "bank", "days": 2},
    "tone": "calm",
}


@pytest.fixture(params=ORDERS, scope="module")
def order(request):
    return own(ORDERS[request.param], more='target = "id"')


def test_valid_arguments_run_as_they_were_sent(order):
    assert normalise(order, CLEAN) == CLEAN


def test_slips_are_mended_under_unions_and_references(order):
    slips = {
        "count": "3",
        "home": json.dumps(CLEAN["home"]),
        "point": ["1.5", "2"],
        "labels": [],
        "pay": {"kind": "Bank"},
        "tone": " CALM",
    }

    assert normalise(order, CLEAN | slips) == CLEAN


def test_what_is_left_out_or_blank_is_never_sent_as_null(order):
    stored = normalise(order, {"id": "o_1", "owner": "", "at": "", "work": "", "price": None})

    assert stored == {"id": "o_1", "owner": "", "count": 1}


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"at": "next tuesday"}, "at: must be a valid date-time, such as 2026"),
        ({"uuid": "7"}, "uuid: must be a valid uuid"),
        ({"count": 0}, "count: must be more than 0"),
        ({"price": 19.999}, "price: must be a multiple of 0.01"),
        ({"work": {"zip": "12345"}}, "work.city: is required"),
        ({"work": {"city": "Leeds", "zip": "1"}}, "work.zip: must match"),
        ({"work": 5}, "work: must be of type object or null"),
        ({"point": [1, 2, 3]}, "point: has 3 items; the most is 2"),
        ({"point": [1, "x"]}, "point.1: must be of type number"),
        ({"labels": {"a": "x"}}, "labels.a: must be of type number"),
        ({"pay": {"kind": "cash"}}, "pay.kind: must be one of card, bank"),
        ({"pay": {"kind": "card"}}, "pay.last4: is required"),
        ({"pay": {"last4": "4242"}}, "pay.kind: must be one of card, bank"),
        ({"tone": "none"}, "tone: must be one of calm, firm"),
        ({"admin": True}, "admin: is not an argument"),
    ],
)
def test_a_refusal_names_the_field_and_the_fix(order, change, told):
    assert f"arguments.{told}" in refusal(order, CLEAN | change)


def test_the_menu_holds_a_schema_that_stands_alone(order):
    schema = described(order).input_schema

    assert not re.search(r'"\$\w+":|#/', json.dumps(schema))
    Draft202012Validator(schema).validate(CLEAN | {"idempotency_key": "k", "price": 20})


def test_a_decimal_keeps_the_form_it_came_in():
    tool = own(ORDERS["pydantic"])

    assert [normalise(tool, {"id": "o", "total": t})["total"] for t in ("12.50", 12.5)] == [
        "12.50",
        12.5,
    ]


def test_a_union_at_the_top_is_enforced_and_offered_flat():
    tool = own(TypeAdapter(Payment).json_schema(), more='target = "kind"')

    assert normalise(tool, {"kind": "bank"}) == {"kind": "bank", "days": 2}
    assert normalise(tool, {"kind": "card", "last4": "1234"}) == {"kind": "card", "last4": "1234"}
    assert refusal(tool, {"kind": "card"}) == "arguments.last4: is required."
    offered = described(tool).input_schema
    assert "oneOf" not in offered
    assert {"kind", "last4", "days"} < set(offered["properties"])


def test_keywords_beside_a_reference_hold_as_well_as_its_own():
    short = {"$ref": "#short", "maxLength": 9, "minLength": 2}
    tool = own(fields(a=short) | {"$defs": {"s": {"$anchor": "short", "maxLength": 3}}})

    assert [tool.validator.is_valid({"a": a}) for a in ("x", "xx", "xxxx")] == [False, True, False]


def test_true_takes_anything_and_false_nothing():
    tool = own(fields(free=True, never=False))

    assert normalise(tool, {"free": None, "never": None}) == {"free": None}
    assert refusal(tool, {"never": 1}) == "arguments.never: must be left out."


def test_text_that_is_valid_keeps_its_spaces():
    tool = own(fields(body={"type": "string", "pattern": r"\S"}))

    assert normalise(tool, {"body": "  indented\n"}) == {"body": "  indented\n"}


def test_no_branch_is_guessed():
    forms = [fields(kind={"const": kind, "default": kind}) for kind in ("keep", "delete")]

    assert normalise(own(fields(how={"anyOf": forms})), {"how": {}}) == {"how": {}}


def test_a_target_that_the_first_release_took_as_nullable_still_loads():
    schema = fields(id={"type": "string", "nullable": True}) | {"required": ["id"]}

    assert "must be of type string" in refusal(own(schema, more='target = "id"'), {"id": None})


class Folder(BaseModel):
    folders: list["Folder"]


DOUBLING = {
    f"d{n}": fields(a={"$ref": f"#/$defs/d{n + 1}"}, b={"$ref": f"#/$defs/d{n + 1}"})
    for n in range(40)
}


@pytest.mark.parametrize(
    ("schema", "told"),
    [
        (Folder.model_json_schema(), "#/$defs/Folder is recursive"),
        (fields(a={"$ref": "#"}), "is recursive"),
        (fields(a={"$ref": "https://example.com/a.json"}), "none is ever fetched"),
        ({"$ref": "#/$defs/d0", "$defs": DOUBLING | {"d40": {}}}, "more than 256 KB"),
        (fields(a={"pattern": "("}), "( at $.a is not a regular expression"),
        (fields(a={"allOf": 3, "$ref": "#/properties/b"}, b=3), "points to no schema"),
        ({"type": "array"}, 'must have type = "object"'),
        ([], "valid dictionary"),
        (fields(a={"maximum": float("nan")}), "not valid JSON"),
    ],
)
def test_a_schema_that_cannot_be_used_is_refused_with_the_reason(schema, told):
    with pytest.raises(ConfigError) as error:
        own(schema)

    assert "tools.own.arguments: " in error.value.message
    assert told in error.value.message


@pytest.mark.parametrize(
    ("name", "good", "bad"),
    [
        ("date-time", "2026-03-31T14:30:00+01:00", "2026-03-31T14:30:00"),
        ("date", "2024-02-29", "2026-02-29"),
        ("date", "0001-01-01", "0000-01-01"),
        ("time", "14:30:00Z", "25:00:00Z"),
        ("duration", "PT5M", "5 minutes"),
        ("email", "a.b@example.com", "Bob <bob@example.com>"),
        ("idn-email", "zoë@example.com", "zoë"),
        ("hostname", "example.com", "exa mple.com"),
        ("idn-hostname", "bücher.example", "-bücher.example"),
        ("ipv4", "192.0.2.1", "192.0.2.256"),
        ("ipv6", "::1", ":::1"),
        ("uri", "https://example.com/a?b", "not a link"),
        ("uri-reference", "../a", "a b"),
        ("iri", "https://example.com/é", "é"),
        ("iri-reference", "é", "é é"),
        ("uri-template", "/a/{b}", "/a/{b"),
        ("uuid4", CLEAN["uuid"], CLEAN["uuid"].replace("-4", "-1")),
        ("json-pointer", "/a", "a"),
        ("relative-json-pointer", "0/a", "/a"),
        ("regex", "^a+$", "("),
    ],
)
def test_every_format_of_the_specification_is_enforced(name, good, bad):
    tool = own(fields(a={"type": "string", "format": name}))

    assert normalise(tool, {"a": good}) == {"a": good}
    assert f"must be a valid {name}" in refusal(tool, {"a": bad})


def test_config_check_says_what_is_not_enforced():
    said = doubts(
        fields(
            phone={"type": "string", "format": "phone"},
            name={"type": "string", "maxlength": 5},
            size={"type": "integer", "minimum": 1, "default": 0},
            note={"anyOf": [{"type": "string"}, {"type": "null"}]},
            tone={"anyOf": [{"enum": ["calm"]}, {"type": "null"}]},
            who=fields(email={"type": "string", "format": "email"}),
        ),
        fields(at={"type": "string", "format": "date-time"}),
        more='sensitive = ["email"]',
    )

    assert "arguments.phone: the format phone is not enforced" in said
    assert "arguments.name: maxlength is not enforced" in said
    assert "arguments.size: its default breaks its own schema" in said
    assert "arguments.note: loose schema. Bound it" in said
    assert "arguments.who: only a whole argument can be sensitive" in said
    assert "result.at: the format date-time is not enforced" in said
    assert "result: not enforced for a write" in said
    assert "tone" not in said


def test_a_tool_declares_how_its_values_read():
    assert own(fields(), more='formats = { fee = "money" }').formats == {"fee": "money"}


def test_a_schema_in_toml_may_use_decimals_and_dates():
    tool = check(
        CONNECTOR
        + """[tools.own]
        connector = "office"
        effect = "reversible"
        arguments.type = "object"
        arguments.properties.price = { type = "number", multipleOf = 0.01 }
        arguments.properties.day = { type = "string", format = "date", default = 2026-03-31 }
        """
    ).tools["own"]

    assert normalise(tool, {"price": 0.07}) == {"price": 0.07, "day": "2026-03-31"}
