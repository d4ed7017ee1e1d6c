import time

import pytest

from approvals.connectors.http.settings import HttpSettings
from approvals.connectors.protocol import NotSent, Refused, Reply, Unavailable, Uncertain
from approvals.connectors.stripe.settings import StripeSettings

PICTURE = (200, b"\x89PNG\x00", {"Content-Type": "image/png"})
OAUTH = {"token_url": "/token/", "client_id_env": "USER_", "client_secret_env": "SECRET_"}


def token(name, **more):
    return 200, {"access_token": name, **more}


@pytest.fixture(autouse=True)
def _secrets(monkeypatch):
    monkeypatch.setenv("USER_", "user")
    monkeypatch.setenv("SECRET_", "open-sesame")


def test_a_2xx_succeeds_whatever_it_holds(service):
    service.offer()
    made = service.write((201, {"refund": {"id": "r1"}}))
    assert (made.status, made.reference, made.result) == ("succeeded", "r1", made.reply.json)
    assert made.reply == Reply('{"refund": {"id": "r1"}}', {"refund": {"id": "r1"}}, False, 201)
    for answer, result in (
        ((204, b""), {}),
        ((200, [1]), {"value": [1]}),
        ((200, b"NaN"), {"text": "NaN"}),
        (PICTURE, {"text": "(5 bytes of image/png)"}),
    ):
        outcome = service.write(answer)
        assert (outcome.status, outcome.result) == ("succeeded", result)


def test_a_clear_4xx_fails_in_the_upstreams_words(service):
    service.offer()
    for status in (400, 401, 402, 403, 404, 422):
        outcome = service.write((status, {"errors": [{"code": "TOO_MUCH", "detail": "Ask less"}]}))
        assert (outcome.status, outcome.reply.error) == ("failed", True)
        assert outcome.message == f"HTTP {status}: TOO_MUCH. Ask less."


def test_any_other_status_is_unknown_and_a_redirect_is_not_followed(service):
    service.offer()
    statuses = (302, 307, 408, 409, 423, 425, 499, 500, 503)
    for status in statuses:
        with pytest.raises(Uncertain, match=f"HTTP {status}") as doubt:
            service.write((status, {}, {"Location": f"{service.server.url}/elsewhere"}))
        assert doubt.value.reply.status == status
    assert len(service.server.requests) == len(statuses)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("drop", "broke"), ("timeout", "in time"), ("drip", "in time"), ("huge", "over 4,000,000")],
)
def test_no_whole_reply_is_unknown_and_the_request_is_not_repeated(service, fault, words):
    service.offer(timeout="1s" if words == "in time" else "20s")
    with pytest.raises(Uncertain, match=words):
        service.write(fault)
    assert len(service.server.requests) == 1


def test_a_429_or_an_upstream_that_is_down_was_not_sent(service):
    service.offer()
    with pytest.raises(NotSent) as busy:
        service.write((429, {}, {"Retry-After": "7"}))
    assert busy.value.retry_after == 7
    service.server.stop()
    service.offer()
    with pytest.raises(NotSent, match="not reached"):
        service.write()
    with pytest.raises(Unavailable, match="no connection"):
        service.read()


def test_a_read_gives_any_json_or_text_and_tells_a_no_from_no_answer(service):
    service.offer(method="get")
    assert service.read((200, b"\xef\xbb\xbf[1]")) == [1]
    latin = {"Content-Type": "text/csv; charset=latin-1"}
    assert service.read((200, b"caf\xe9", latin)) == {"text": "café"}
    for status, code in ((404, "not_found"), (400, "refused")):
        with pytest.raises(Refused) as refusal:
            service.read((status, {}))
        assert refusal.value.code == code
    for answer, words in (
        (PICTURE, "image/png, not text"),
        ("redirect", "never followed"),
        *(((status, {}), str(status)) for status in (401, 403, 429, 500)),
    ):
        with pytest.raises(Unavailable, match=words):
            service.read(answer)


@pytest.mark.parametrize(
    ("auth", "header", "value"),
    [
        ({"bearer_env": "SECRET_"}, "Authorization", "Bearer open-sesame"),
        ({"header": "X-API-Key", "value_env": "SECRET_"}, "X-API-Key", "open-sesame"),
        (
            {"user_env": "USER_", "password_env": "SECRET_"},
            "Authorization",
            "Basic dXNlcjpvcGVuLXNlc2FtZQ==",
        ),
    ],
)
def test_fixed_credentials_are_sent_and_never_quoted(service, monkeypatch, auth, header, value):
    service.offer(auth=auth)
    assert "SECRET_" in service.settings(auth=auth).secret_names
    assert service.sent().headers[header] == value
    refused = service.write((401, {"message": f"{value} (open-sesame) is wrong"}))
    assert "sesame" not in repr(refused)
    assert value not in repr(refused)
    monkeypatch.delenv("SECRET_")
    with pytest.raises(NotSent, match="SECRET_ is not set"):
        service.write()


def test_a_token_is_kept_until_shortly_before_it_ends(service, monkeypatch):
    service.offer(auth=OAUTH | {"scope": "a b"})
    service.write(token("one", expires_in="3600"))
    asked = service.server.requests[0]
    assert (asked.target, asked.body) == ("/api/token/", b"grant_type=client_credentials&scope=a+b")
    assert service.sent().headers["Authorization"] == "Bearer one"

    real = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: real() + 3550)
    service.server.answers.append(token("two"))
    assert service.sent().headers["Authorization"] == "Bearer two"


def test_a_refused_token_is_renewed_at_once_for_a_read_and_by_the_next_attempt_of_a_write(service):
    service.offer(auth=OAUTH)
    assert service.read(token("one"), (401, {}), token("two"), (200, [1])) == [1]
    with pytest.raises(NotSent, match="401"):
        service.write((401, {}))
    service.server.answers.append(token("three"))
    assert service.sent().headers["Authorization"] == "Bearer three"


@pytest.mark.parametrize("answer", [(401, {}), (200, {}), token("a\r\nb"), "drop", "redirect"])
def test_with_no_token_nothing_is_sent(service, answer):
    service.offer(auth=OAUTH)
    with pytest.raises(NotSent, match="token_url"):
        service.write(answer)
    assert [request.target for request in service.server.requests] == ["/api/token/"]


def test_a_base_url_from_the_environment_is_the_address_and_has_no_fallback(service, monkeypatch):
    kinds = (
        service.settings(base_url=None, base_url_env="URL_"),
        HttpSettings(kind="http", base_url_env="URL_", secret_env="OFFICE_SECRET"),
        StripeSettings(kind="stripe", base_url_env="URL_", api_key_env="STRIPE_API_KEY"),
    )
    for settings in kinds:
        monkeypatch.delenv("URL_", raising=False)
        with pytest.raises(Unavailable, match="URL_ is not set"):
            settings.connect()
        monkeypatch.setenv("URL_", "localhost")
        with pytest.raises(Unavailable, match="The URL in URL_ must start with https://"):
            settings.connect()
        monkeypatch.setenv("URL_", f" {service.server.url}/api/ ")
        assert settings.address == service.settings().address
    service.offer(base_url=None, base_url_env="URL_")
    assert service.sent().target == "/api/things"
