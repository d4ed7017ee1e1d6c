import json

import jsonschema
import pytest

from approvals.tools import results
from approvals.values.redaction import redact
from tests.approvals.tools.own import fields, own
from tests.approvals.tools.test_generated_schemas import CLEAN, ORDERS

TEXT, NULL = {"type": "string"}, {"type": "null"}
NAMED = fields(name=TEXT)
CLOSED = NAMED | {"additionalProperties": False, "required": ["name"]}
ANN, SCORED = {"name": "Ann"}, {"name": "Ann", "internal_score": 7}
CARD = fields(kind={"const": "card"}, last4=TEXT)
BANK = fields(kind={"const": "bank"}, internal_score={"type": "integer"})
IF_BANK = {"if": fields(kind={"const": "bank"}), "then": BANK}


def seen(schema, reply, more=""):
    """What the agent gets, which must fit the schema that it was shown."""
    tool = own(fields(), schema, more)
    result = redact(results.declared(reply, tool), tool.sensitive)
    jsonschema.validate(result, results.published(tool))
    return result


@pytest.mark.parametrize(
    ("schema", "given", "kept"),
    [
        ({"anyOf": [NAMED, NULL]}, SCORED, ANN),
        ({"anyOf": [NAMED, NULL]}, None, None),
        ({"anyOf": [NAMED, NULL]}, [], {}),
        ({"oneOf": [fields(id=TEXT) | {"required": ["id"]}, CLOSED]}, SCORED, ANN),
        ({"anyOf": [fields(id=TEXT), NAMED]}, SCORED, ANN),
        ({"oneOf": [BANK, CARD]}, {"kind": "card", "internal_score": 7}, {"kind": "card"}),
        ({"allOf": [NAMED, fields(id=TEXT)]}, SCORED | {"id": "1"}, ANN | {"id": "1"}),
        (NAMED | {"anyOf": [{"required": ["name"]}, {"required": ["id"]}]}, SCORED, ANN),
        (fields(kind=TEXT) | IF_BANK, {"kind": "card", "internal_score": 7}, {"kind": "card"}),
        (
            IF_BANK,
            {"kind": "bank", "internal_score": 7, "x": 1},
            {"kind": "bank", "internal_score": 7},
        ),
        ({"additionalProperties": {"anyOf": [NAMED, NULL]}}, {"a": SCORED}, {"a": ANN}),
        (NAMED | {"additionalProperties": True}, SCORED, ANN),
        ({"patternProperties": {"^x_": NAMED}}, {"x_a": SCORED, "y": 1}, {"x_a": ANN}),
        ({"prefixItems": [TEXT, NAMED]}, ["a", SCORED, SCORED], ["a", ANN]),
        ({"anyOf": [{"type": "array", "items": NAMED}, NULL]}, [SCORED], [ANN]),
        (fields(name=TEXT, internal_score=False), SCORED, ANN),
        (fields(name=TEXT, age={"type": "integer"}, id=TEXT), ANN | {"age": "", "id": None}, ANN),
        (NAMED | {"required": ["internal_score"]}, SCORED, ANN),
        ({"type": "object"}, SCORED, SCORED),
    ],
)
def test_only_declared_fields_reach_the_agent(schema, given, kept):
    assert seen(fields(a=schema), {"a": given, "b": 1}) == {"a": kept}


@pytest.mark.parametrize("name", ORDERS)
def test_a_generated_schema_serves_for_a_result(name):
    extra = {"internal_score": 7}
    reply = CLEAN | extra | {"work": {"city": "York"} | extra, "pay": CLEAN["pay"] | extra}

    assert seen(ORDERS[name], reply) == CLEAN | {"work": {"city": "York"}}


def test_the_published_schema_names_the_fields_under_a_union_and_has_none_itself():
    published = results.published(own(fields(), fields(a={"anyOf": [NAMED, NULL]})))

    assert published["properties"]["a"] == NAMED | {"type": ["object", "null"]}
    assert "anyOf" not in json.dumps(published)


@pytest.mark.parametrize(
    "schema",
    [
        {"anyOf": [fields(born=NAMED), NULL]},
        {"type": "object", "additionalProperties": NAMED},
    ],
)
def test_a_sensitive_field_is_hidden_under_a_union_or_in_a_map(schema):
    result = seen(fields(a=schema), {"a": {"born": ANN}}, 'sensitive = ["born"]')

    assert result == {"a": {"born": "[redacted]"}}


def test_a_reply_that_fits_no_branch_is_not_passed_on():
    with pytest.raises(results.Misfit, match=r"`anyOf` at \$\.a"):
        seen(fields(a={"anyOf": [CLOSED, NULL]}), {"a": {"internal_score": 7}})
