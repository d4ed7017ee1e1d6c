from datetime import UTC, datetime

import httpx
import pytest
from pydantic import ValidationError

from approvals.connectors.http.settings import HttpSettings
from approvals.connectors.protocol import Call, CannotList, Refused, Unavailable, Uncertain

NOW = datetime.now(UTC)
FACTS = {"amount_paid": 100, "currency": "USD", "disputed": False, "refunds": []}


def test_the_signed_body_names_its_tool_and_step(http):
    call = http.refund(customer="cus_1")
    http.connector.check(call)
    assert http.fake.last_request == {
        "version": 1,
        "tool": "refund_payment",
        "step": "check",
        "action_id": call.action_id,
        "arguments": call.arguments,
        "customer": "cus_1",
    }


def test_the_office_serves_nothing_unsigned_or_signed_with_another_secret(http, monkeypatch):
    assert httpx.post(f"{http.fake.url}/refund_payment/execute", json={}).status_code == 401
    monkeypatch.setenv("OFFICE_SECRET", "whsec_YW5vdGhlciBzZWNyZXQ=")
    with pytest.raises(Unavailable, match="same secret"):
        http.connector.check(http.refund())
    assert http.fake.last_request is None


@pytest.mark.parametrize("value", ["", " ", "whsec_", "two\nlines", "whsec_a"])
def test_a_missing_or_mangled_secret_names_its_variable(http, monkeypatch, value):
    monkeypatch.setenv("OFFICE_SECRET", value)
    with pytest.raises(Unavailable, match="OFFICE_SECRET"):
        http.connector.check(http.refund())


@pytest.mark.parametrize(
    "body",
    [
        *({}, [], None, {"status": "ok"}, {"status": "absent"}, {"status": ["succeeded"]}),
        pytest.param(b"[" * 100_000, id="deep"),
        b"",
    ],
)
def test_an_outcome_that_is_not_in_the_protocol_is_uncertain(http, body):
    http.fake.always_reply("execute", body)
    with pytest.raises(Uncertain):
        http.connector.execute(http.refund())


@pytest.mark.parametrize("status", [201, 400, 401, 404, 409, 422, 503])
def test_no_status_but_200_is_believed_about_a_write(http, status):
    http.fake.always_reply("execute", {"status": "failed"}, status)
    with pytest.raises(Uncertain, match=str(status)):
        http.connector.execute(http.refund())


def test_an_outcome_survives_odd_text_nulls_and_unknown_fields(http):
    said = {
        "status": "succeeded",
        "reference": 42,
        "message": "a\x00\ud800",
        "result": None,
        "x": 1,
    }
    http.fake.always_reply("execute", said)
    outcome = http.connector.execute(http.refund())
    assert (outcome.reference, outcome.message, outcome.result) == ("42", "a\x00\ud800", {})


def test_a_reply_with_a_byte_order_mark_is_read(http):
    http.fake.always_reply("lookup", b'\xef\xbb\xbf{"status": "absent"}')
    assert http.connector.lookup(http.refund()) is None


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"amount_paid": "100"}, "amount_paid"),
        ({"amount_paid": 1.5}, "amount_paid"),
        ({"amount_paid": True}, "amount_paid"),
        ({"currency": "ZZZ"}, "currency"),
        ({"refunds": None}, "refunds"),
        ({"refunds": [{"amount": -5, "status": "succeeded"}]}, "refunds.0.amount"),
        ({"refunds": [{"amount": 5, "status": "paid"}]}, "refunds.0.status"),
    ],
)
def test_refund_facts_that_could_be_misread_name_their_field(http, change, named):
    http.fake.always_reply("check", {"target": "txn_1", "facts": {**FACTS, **change}})
    with pytest.raises(Unavailable, match=f"facts.{named}"):
        http.connector.check(http.refund())


def test_a_lower_case_currency_and_a_numeric_customer_are_read(http):
    facts = {**FACTS, "currency": "usd", "extra": 1}
    http.fake.always_reply("check", {"target": 7, "customer": 12, "facts": facts})
    checked = http.connector.check(http.refund(customer="12"))
    assert (checked.target, checked.customer, checked.facts) == ("7", "12", {**FACTS, "extra": 1})


def test_an_office_that_ignores_the_customer_still_gives_nothing_away(http):
    http.fake.always_reply("check", {"target": "txn_1", "customer": "cus_1", "facts": FACTS})
    with pytest.raises(Refused) as raised:
        http.connector.check(http.refund(customer="cus_2"))
    assert raised.value.code == "not_found"


def test_a_link_that_is_not_a_web_address_is_refused(http):
    http.fake.always_reply("check", {"target": "t", "facts": FACTS, "url": "javascript:alert(1)"})
    with pytest.raises(Unavailable, match="url"):
        http.connector.check(http.refund())


def test_a_missing_list_step_is_told_from_a_broken_one(http):
    with pytest.raises(CannotList):
        list(http.connector.effects("tag_transaction", NOW, NOW))
    http.fake.always_reply("list", {"items": [], "next_cursor": "same"})
    with pytest.raises(Unavailable, match="repeats a cursor") as raised:
        list(http.connector.effects("refund_payment", NOW, NOW))
    assert not isinstance(raised.value, CannotList)


@pytest.mark.parametrize(
    "url",
    [
        *("example.com", "ftp://example.com", "https://", "https://u:p@example.com"),
        *("https://example.com/?a=1", "https://example.com:port", "https://example.com/a b"),
    ],
)
def test_a_base_url_that_cannot_work_is_refused(url):
    with pytest.raises(ValidationError, match="base_url"):
        HttpSettings(kind="http", base_url=url, secret_env="S")


def test_spaces_and_a_last_slash_around_a_base_url_do_not_matter():
    settings = HttpSettings(kind="http", base_url=" https://example.com/a/ ", secret_env="S")
    assert settings.base_url == "https://example.com/a"


def test_a_document_is_sent_with_its_approved_recipient(http):
    http.fake.always_reply("execute", {"status": "succeeded"})
    http.connector.execute(Call("send_document", {"path": "a"}, "cus_1", "act_1", "me@example.com"))

    assert http.fake.last_request["recipient"] == "me@example.com"
