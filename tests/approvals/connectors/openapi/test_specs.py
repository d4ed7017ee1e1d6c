import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from approvals.connectors.openapi.operations import operations_of
from approvals.connectors.openapi.spec import MAX_SPEC_BYTES, BadSpec, Spec
from approvals.connectors.protocol import Unavailable
from tests.approvals.connectors.openapi.conftest import TEXT, body, fields, parameter, ref
from tests.fakes.openapi import service as fakes

YAML = """\
openapi: 3.1.0
x-shared: &id {name: id, in: path, required: true}
paths:
  /trips/{id}:
    parameters:
      - {<<: *id, schema: {type: string}}
    get:
      operationId: getTrip
      summary: Read a trip to Tromsø
      parameters:
        - {name: on, in: query, schema: {enum: [no, 2026-01-31, 010, 12:30, true, 5, 1.5e3, null]}}
      responses:
        200: {description: Fine}
"""
BOMB = "openapi: 3.0.0\na0: &a0 [x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)
)


def from_file(service, name, content):
    (service.folder / name).write_bytes(content)
    return service.settings(spec=name).operations(service.folder)


def accepts(operation, **arguments):
    Draft202012Validator.check_schema(operation.arguments)
    return Draft202012Validator(operation.arguments).is_valid(arguments)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_yaml_and_json_mean_the_same_however_they_were_saved(service, encoding, line_end):
    choices = {"enum": ["no", "2026-01-31", "010", "12:30", True, 5, 1500.0, None]}
    read = {
        "operationId": "getTrip",
        "summary": "Read a trip to Tromsø",
        "parameters": [parameter("on", schema=choices)],
    }
    paths = {"/trips/{id}": {"parameters": [parameter("id", "path")], "get": read}}
    as_json = json.dumps({"openapi": "3.1.0", "paths": paths}, indent=1, ensure_ascii=False)

    (one,), (other,) = (
        from_file(service, name, text.replace("\n", line_end).encode(encoding))
        for name, text in (("spec.yaml", YAML), ("spec.json", as_json))
    )
    assert one == other
    assert (one.name, one.description, one.read_only) == ("getTrip", read["summary"], True)
    assert one.arguments["properties"] == {"id": TEXT, "on": choices}


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.json", b'{"openapi":\n "3.0.0",}', "not valid JSON .line 2"),
        ("a.json", b"[" * 100_000, "nested too deeply"),
        ("a.json", b"\x89PNG\xff", "not text"),
        ("a.json", b"[]", "not an OpenAPI description"),
        ("a.json", b'{"swagger": "2.0"}', "version 2.0: convert it"),
        ("a.json", b'{"openapi": "3.0.0", "paths": {}}', "0 operations"),
        ("a.json", b'{"openapi": "3.0.0", "paths": 5}', "paths must be an object"),
        ("a.yaml", b"", "not an OpenAPI description"),
        ("a.yaml", b"openapi: 3.0.0\npaths: [\n}", "not valid YAML .line 3"),
        ("a.yaml", b"openapi: !!python/name:os.getcwd", "not valid YAML"),
        ("a.yaml", b"openapi: !!bool maybe", "not valid YAML"),
        ("a.yaml", b"? [a]\n: b", "a key must be text"),
        ("a.yaml", b"a: &a [*a]", "inside itself"),
        ("a.yaml", BOMB.encode(), "aliases come to over 8 MB"),
        ("a.yaml", b"[" * 101 + b"]" * 101, "more than 100 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_spec_is_refused_with_the_cause(service, name, content, words):
    with pytest.raises(Unavailable, match=f"The spec {name} cannot be used: .*{words}"):
        from_file(service, name, content)


def test_a_missing_or_huge_file_is_refused(service):
    with pytest.raises(Unavailable, match="No such file"):
        service.settings().operations(service.folder)
    with (service.folder / "spec.json").open("wb") as file:
        file.truncate(MAX_SPEC_BYTES + 1)
    with pytest.raises(Unavailable, match="over 32 MB"):
        service.settings().operations(service.folder)


def test_a_reference_to_another_document_is_never_followed(service):
    (service.folder / "other.json").write_text(json.dumps(TEXT))
    for address in (f"{service.server.url}/a.json#/b", "other.json", service.folder.as_uri()):
        with pytest.raises(Unavailable, match=r"POST /things.* none is ever fetched"):
            service.offer(body(fields(a=ref("A"))), schemas={"A": {"$ref": address}})
    assert service.server.requests == []


def test_one_operation_that_cannot_be_called_leaves_the_others_working(service):
    broken, whole = service.operations({"/a": {"put": body({"$ref": "b.json"}), "get": {}}})
    assert "at PUT /a, $ref b.json is in another document" in broken.unusable
    assert not whole.unusable


@pytest.mark.parametrize("path", ["things", "@host/things", "/a/../b", "/a/%2e%2e/b"])
def test_a_path_cannot_lead_away_from_the_base_url(service, path):
    with pytest.raises(Unavailable, match="must start with /"):
        service.offer(path=path)


def test_a_gap_in_the_spec_costs_one_field_its_check_but_a_missing_body_is_refused(service):
    operation = service.offer(body(fields(a=ref("Gone"))))
    assert "lacks #/components/schemas/Gone" in json.dumps(operation.arguments)
    assert accepts(operation, body={"a": 1})
    with pytest.raises(Unavailable, match="Gone points to nothing"):
        service.offer(body(ref("Gone")))
    with pytest.raises(Unavailable, match="circle"):
        service.offer(body(ref("A")), schemas={"A": ref("B"), "B": ref("A")})
    with pytest.raises(Unavailable, match="circle"):
        service.offer(body(fields(a=ref("A"))), schemas={"A": ref("B"), "B": ref("A")})


def test_operations_with_no_id_or_a_shared_one_are_named_by_their_route(service):
    same = {"operationId": "same"}
    found = service.operations({"/a": {"get": {}, "put": same}, "/b": {"delete": same}, "x-a": 1})
    assert [one.name for one in found] == ["GET /a", "same PUT /a", "same DELETE /b"]
    assert [one.read_only for one in found] == [True, False, False]


def test_a_schema_of_3_0_becomes_plain_json_schema_for_requests(service):
    price = {"type": "number", "minimum": 0, "exclusiveMinimum": True, "format": "double"}
    thing = fields(
        id=ref("Id"),
        price=price,
        note=TEXT | {"nullable": True, "default": "none", "example": "a", "x-a": 1},
        parent=ref("Thing") | {"nullable": True},
    ) | {"required": ["id", "price"]}
    schemas = {"Thing": thing, "Id": TEXT | {"readOnly": True}, "Unused": TEXT}
    operation = service.offer(body(ref("Thing")), schemas=schemas)

    assert list(operation.arguments["$defs"]) == ["Thing"]
    shown = operation.arguments["properties"]["body"]["properties"]
    assert shown["price"] == {"type": "number", "exclusiveMinimum": 0}
    assert shown["note"] == {
        "anyOf": [TEXT, {"type": "null"}],
        "description": 'If left out: "none".',
    }
    assert accepts(operation, body={"price": 1, "parent": {"price": 2, "parent": None}})
    assert not accepts(operation, body={"price": 1, "parent": {"price": 0}})
    assert not accepts(operation, body={"price": 1, "id": "mine"})
    assert not accepts(operation, body={"price": 1, "nite": "misspelt"})


def test_a_read_only_field_is_not_required_by_another_part_of_an_all_of(service):
    base = fields(id=TEXT | {"readOnly": True}, name=TEXT)
    operation = service.offer(
        body({"allOf": [ref("Base"), {"required": ["id", "name"]}]}), schemas={"Base": base}
    )
    assert accepts(operation, body={"name": "a"})
    assert not accepts(operation, body={})


def test_a_schema_of_3_1_keeps_its_meaning(service):
    pair = {"type": "array", "prefixItems": [{"const": 1}, {"type": ["string", "null"]}]}
    schemas = {"a/b": pair | {"items": False}}
    paths = {"/a": {"post": body(fields(pair=ref("a~1b") | {"minItems": 2}))}}
    (operation,) = service.operations(paths, schemas, "3.1.0")
    assert accepts(operation, body={"pair": [1, None]})
    assert not any(accepts(operation, body={"pair": one}) for one in ([1], [2, "a"], [1, "a", 3]))


def _places(value, at=()):
    yield at
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from _places(value[key], (*at, key))


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.data(), st.sampled_from([None, True, 5, "a", [], [5], {}, {"$ref": 5}, {"$ref": "#"}]))
def test_a_spec_with_any_one_part_wrong_is_read_or_refused_but_never_crashes(data, wrong):
    holder = document = json.loads(Path(fakes.__file__).with_name("square.json").read_bytes())
    *way, last = data.draw(st.sampled_from(list(_places(document))[1:]))
    for key in way:
        holder = holder[key]
    holder[last] = wrong
    try:
        found = operations_of(Spec(document), key_header=None, key_field="idempotency_key")
    except BadSpec as error:
        found = [error]
    assert found
