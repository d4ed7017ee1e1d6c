import base64
import json
import uuid
from email import message_from_bytes
from urllib.parse import parse_qsl

import pytest
from pydantic import ValidationError
from stripe._encode import _api_encode

from approvals.connectors.protocol import Refused, Unavailable
from tests.approvals.connectors.openapi.conftest import (
    ACTION_ID,
    TEXT,
    body,
    fields,
    parameter,
    ref,
)

FORM = "application/x-www-form-urlencoded"
LIST, OBJECT = ["a", "b,c"], {"R": 1, "G": True}


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "written"),
    [
        ("path", "simple", False, "a b?#é%", "a%20b%3F%23%C3%A9%25"),
        ("path", "simple", False, 0, "0"),
        ("path", "simple", False, LIST, "a,b%2Cc"),
        ("path", "simple", True, OBJECT, "R=1,G=true"),
        ("path", "label", True, LIST, ".a.b%2Cc"),
        ("path", "matrix", False, OBJECT, ";c=R,1,G,true"),
        ("path", "matrix", True, LIST, ";c=a;c=b%2Cc"),
        ("query", "form", True, "a&admin=1", "?c=a%26admin%3D1"),
        ("query", "form", True, 1e-7, "?c=0.0000001"),
        ("query", "form", True, None, ""),
        ("query", "form", True, LIST, "?c=a&c=b%2Cc"),
        ("query", "form", False, LIST, "?c=a,b%2Cc"),
        ("query", "form", True, OBJECT, "?R=1&G=true"),
        ("query", "spaceDelimited", False, LIST, "?c=a%20b%2Cc"),
        ("query", "pipeDelimited", False, LIST, "?c=a|b%2Cc"),
        ("query", "deepObject", True, OBJECT, "?c%5BR%5D=1&c%5BG%5D=true"),
    ],
)
def test_a_parameter_is_written_in_its_style(service, place, style, explode, value, written):
    declared = {"parameters": [parameter("c", place, {}, style=style, explode=explode)]}
    service.offer(declared, path="/x/{c}" if place == "path" else "/x/")
    assert service.sent(c=value).target == f"/api/x/{written}"


@pytest.mark.parametrize(
    "value",
    ["..", ".", "", " ", None, [], "a/b", "../b", "a\\b", "%2e", "%2E%2e", "%252e", "a%2Fb", "..;"],
)
def test_an_argument_cannot_leave_its_path_segment(service, value):
    service.offer(path="/things/{id}/refund")
    for step in (service.connector.check, service.connector.read):
        with pytest.raises(Refused, match="id is one part of a path"):
            step(service.call(id=value))
    assert service.write(id=value).status == "failed"
    assert service.server.requests == []


def test_clashing_names_are_told_apart_and_headers_are_not_arguments(service):
    shared = [parameter("id", "path"), parameter("limit"), parameter("X-Account", "header")]
    own = [parameter("id"), parameter("body"), parameter("limit", required=True)]
    item = {"parameters": shared, "post": {"parameters": own, **body(fields(a=TEXT))}}
    (service.operation,) = service.operations({"/things/{id}": item})
    service.connector = service.settings().connect()

    schema = service.operation.arguments
    assert list(schema["properties"]) == ["id", "limit", "query_id", "query_body", "body"]
    assert schema["required"] == ["id", "limit"]
    sent = service.sent(id="1", limit="2", query_id="3", query_body="4", body={"a": "5"})
    assert (sent.target, sent.json) == ("/api/things/1?limit=2&id=3&body=4", {"a": "5"})
    assert "no parameter 'X-Account'" in service.write(id="1", **{"X-Account": "b"}).message


def test_json_is_sent_as_it_was_given(service):
    service.offer(body({}))
    text = '{"a":19.99,"b":"10.50","c":9007199254740991,"d":5.0,"e":null,"f":"é"}'
    sent = service.sent(body=json.loads(text))
    assert (sent.body.decode(), sent.headers["Content-Type"]) == (text, "application/json")
    assert service.sent().headers["Content-Length"] == "0"


def test_a_form_is_what_stripes_own_encoder_makes(service):
    service.offer(body({}, FORM))
    given = {
        "amount": 2550,
        "expand": ["charge", "a&b"],
        "metadata": {"order id": "é=1"},
        "items": [{"price": 19.99, "tax": {"rates": ["a"]}}, {"deleted": True}],
    }
    expected = [(name, str(value)) for name, value in _api_encode(given)]
    assert parse_qsl(service.sent(body=given).body.decode()) == expected
    assert service.sent(body={"a": None, "b": [], "c": {}}).body == b"a=&b=&c="

    service.offer(body({}, FORM, encoding={"to": {"explode": True}}))
    assert service.sent(body={"to": ["a", "b"]}).body == b"to=a&to=b"


def test_a_key_of_an_object_cannot_pose_as_another_field(service):
    parameters = [parameter("filter", schema={}), parameter("account")]
    service.offer({"parameters": parameters, **body({}, FORM)})
    for arguments in (
        {"body": {"a": {"b][amount": 1}}},
        {"body": {"a[amount]": 1}},
        {"filter": {"account": "other"}},
    ):
        assert service.write(**arguments).status == "failed"
    assert service.server.requests == []


def test_files_and_plain_text_can_be_sent(service):
    picture = b"\x89PNG\x00"
    schema = fields(about=fields(a=TEXT), file={"type": "string", "format": "binary"})
    service.offer(body(schema, "multipart/form-data"))
    sent = service.sent(body={"about": {"a": "b"}, "file": base64.b64encode(picture).decode()})
    head = f"Content-Type: {sent.headers['Content-Type']}\r\n\r\n".encode()
    parts = message_from_bytes(head + sent.body).get_payload()
    assert [part.get_payload(decode=True) for part in parts] == [b'{"a":"b"}', picture]
    assert "base64" in service.write(body={"file": "not base64!"}).message

    service.offer(body(fields(a=TEXT), "application/xml"))
    assert service.sent(body="<a/>").body == b"<a/>"


def test_the_key_goes_in_the_body_and_is_not_the_agents_to_give(service):
    keyed = fields(key=TEXT, a=TEXT) | {"required": ["key"]}
    operation = service.offer(
        body({"allOf": [ref("Keyed")]}), schemas={"Keyed": keyed}, idempotency={"field": "key"}
    )
    assert '"key"' not in json.dumps(operation.arguments)
    assert service.sent(body={"a": "b", "key": "mine"}).json == {"a": "b", "key": ACTION_ID}
    assert service.sent().json == {"key": ACTION_ID}


def test_a_key_that_must_be_short_or_a_uuid_still_follows_from_the_action(service):
    service.offer(body(fields(key=TEXT | {"maxLength": 25})), idempotency={"field": "key"})
    assert len(key := service.sent().json["key"]) == 25
    assert service.sent().json["key"] == key

    header = parameter("Key", "header", TEXT | {"format": "uuid"})
    service.offer({"parameters": [header]}, idempotency={"header": "key"})
    assert uuid.UUID(service.sent().headers["Key"]) == uuid.UUID(service.sent().headers["Key"])


def test_only_an_operation_that_takes_the_key_may_be_resent(service):
    def resendable(paths, **place):
        table = {"idempotency": place, "idempotency_window": "1d"}
        found = service.operations(paths, **table)
        return [one.name for one in found if service.settings(**table).resend_window_for(one)]

    declares = {"parameters": [parameter("Request-Id", "header")]}
    paths = {"/a": {"post": declares}, "/b": {"post": body(fields(key=TEXT)), "delete": {}}}
    paths["/c"] = {"put": body({"oneOf": [fields(key=TEXT), fields(other=TEXT)]})}
    assert resendable(paths, header="request-id") == ["POST /a"]
    assert resendable(paths, field="key") == ["POST /b"]
    assert resendable(paths, header="Idempotency-Key") == ["POST /a", "POST /b"]
    with pytest.raises(Unavailable, match="header is request-id, not Reqest-Id"):
        resendable(paths, header="Reqest-Id")
    with pytest.raises(Unavailable, match="no operation's body has the idempotency field kye"):
        resendable(paths, field="kye")


def test_fixed_headers_are_sent_and_the_specs_servers_are_ignored(service):
    headers = {"Square-Version": "2025-08-20", "accept": "application/vnd.a+json"}
    service.offer({"servers": [{"url": f"{service.server.url}/elsewhere"}]}, headers=headers)
    sent = service.sent()
    assert (sent.target, sent.headers["Square-Version"]) == ("/api/things", "2025-08-20")
    assert sent.headers.get_all("Accept") == ["application/vnd.a+json"]


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"headers": {"HOST": "a"}}, "cannot set HOST"),
        ({"headers": {"key": "a"}, "idempotency": {"header": "Key"}}, "cannot set key"),
        ({"headers": {"A": "b\r\nC: d"}}, "headers.A"),
        ({"idempotency": {"header": "a", "field": "b"}}, "either header or field"),
        ({"idempotency_window": "1d"}, "needs idempotency"),
        ({"auth": {"bearer_env": "A", "user_env": "B"}}, "give one of"),
        ({"auth": {"token_url": "host/token"}}, "must start with https://"),
        ({"spec": "https://example.com/a.json"}, "never fetched"),
        ({"base_url_env": "A"}, "not both"),
        ({"base_url": None}, "base_url is required"),
    ],
)
def test_a_table_that_cannot_work_is_refused(service, table, words):
    with pytest.raises(ValidationError, match=words):
        service.settings(**table)
