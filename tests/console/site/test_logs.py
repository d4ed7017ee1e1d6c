import json
import logging
import sys

import httpx
import pytest

from console.site.logs import formatter
from tests.harness.commands import eventually

CARD = "4242424242424242"


def logged(web, request_id):
    lines = (json.loads(line) for line in web.output.splitlines())
    return [line for line in lines if line.get("request_id") == request_id]


@pytest.mark.parametrize("style", ["json", "text"])
def test_no_part_of_a_record_carries_a_card_number(style):
    try:
        raise ValueError(f"card {CARD}")
    except ValueError:
        fields = {"msg": "paid by %s", "args": (CARD,), "exc_info": sys.exc_info()}
    extra = {"number": int(CARD), "nested": {"card": [CARD]}, "status": 502}
    line = formatter(style).format(logging.makeLogRecord(fields | extra))
    assert CARD not in line
    assert all(kept in line for kept in ("paid by", "ValueError", "502"))


def test_a_request_is_logged_as_json_under_the_id_in_its_reply(web):
    request_id = httpx.get(f"{web.url}/api/v1/tools?q=private").headers["X-Request-ID"]
    [line] = eventually(lambda: logged(web, request_id))
    assert (line["method"], line["path"], line["status"]) == ("GET", "/api/v1/tools", 401)


def test_the_id_of_a_proxy_is_kept_and_reaches_what_django_logs(web):
    httpx.get(web.url, headers={"X-Request-ID": "from-the-proxy", "Host": "wrong.example"})
    eventually(lambda: len(logged(web, "from-the-proxy")) > 1)
    assert logged(web, "from-the-proxy")[0]["logger"] == "django.security.DisallowedHost"


def test_an_id_that_is_not_one_is_replaced(web):
    reply = httpx.get(f"{web.url}/healthz", headers={"X-Request-ID": '"}, {"forged'})
    assert reply.headers["X-Request-ID"].isalnum()


def test_the_token_of_a_sign_in_link_is_not_logged(web):
    request_id = httpx.get(f"{web.url}/accounts/link/?token=one-time-token").headers["X-Request-ID"]
    eventually(lambda: logged(web, request_id))
    assert "one-time-token" not in web.output
