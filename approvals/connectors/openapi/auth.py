"""The credentials of a request: fixed ones from the environment, or OAuth 2 client credentials."""

import base64
import threading
import time
from typing import Annotated, Self
from urllib.parse import urlencode

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from approvals.connectors.deadline import seconds_left
from approvals.connectors.protocol import Unavailable
from approvals.connectors.settings import EnvName, checked_url, secret
from approvals.connectors.transport import NoConnection, NoReply, Transport

MAX_TOKEN_REPLY_BYTES = 100_000
RENEW_EARLY_SECONDS = 60

_KINDS = (
    {"bearer_env"},
    {"header", "value_env"},
    {"user_env", "password_env"},
    {"token_url", "client_id_env", "client_secret_env"},
    {"token_url", "client_id_env", "client_secret_env", "scope"},
)

HeaderName = Annotated[str, Field(pattern=r"^[A-Za-z0-9!#$%&'*+.^_`|~-]+$")]


def _token_url(url: str) -> str:
    """Kept as written, since some servers tell `/token/` from `/token`."""
    checked_url(f"https://host{url}" if url.startswith("/") else url)
    return url


class Auth(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    bearer_env: EnvName | None = None
    header: HeaderName | None = None
    value_env: EnvName | None = None
    user_env: EnvName | None = None
    password_env: EnvName | None = None
    # A whole URL, or a path to follow the base URL.
    token_url: Annotated[str, AfterValidator(_token_url)] | None = None
    client_id_env: EnvName | None = None
    client_secret_env: EnvName | None = None
    scope: str | None = None

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if {name for name, value in self if value} not in _KINDS:
            raise ValueError(
                "give one of: bearer_env; header and value_env; user_env and password_env; "
                "or token_url, client_id_env and client_secret_env"
            )
        return self


class _Grant(BaseModel):
    access_token: Annotated[str, Field(pattern=r"^[!-~]+$")]
    expires_in: float | None = None


class Credentials:
    def __init__(self, auth: Auth | None, base_url: str) -> None:
        self._auth = auth or Auth.model_construct()
        url = self._auth.token_url or ""
        self._token_url = base_url + url if url.startswith("/") else url
        self._transport = Transport(self._token_url or base_url, MAX_TOKEN_REPLY_BYTES)
        self._renewing = threading.Lock()
        # The header's value, and the moment from which it is renewed.
        self._token: tuple[str, float] | None = None

    def headers(self) -> dict[str, str]:
        """Raises `Unavailable`."""
        auth = self._auth
        if auth.bearer_env:
            return {"Authorization": f"Bearer {secret(auth.bearer_env)}"}
        if auth.header and auth.value_env:
            return {auth.header: secret(auth.value_env)}
        if auth.user_env and auth.password_env:
            return {"Authorization": _basic(auth.user_env, auth.password_env)}
        if auth.client_id_env and auth.client_secret_env:
            return {"Authorization": self._bearer(auth.client_id_env, auth.client_secret_env)}
        return {}

    def renew(self, refused: dict[str, str]) -> bool:
        """Forget the token in those headers. Whether the next ones may fare better."""
        token = self._token
        # Another thread may have fetched a new one already.
        if token and token[0] == refused.get("Authorization"):
            self._token = None
        return bool(self._token_url)

    def _bearer(self, id_env: str, secret_env: str) -> str:
        try:
            if not self._renewing.acquire(timeout=seconds_left()):
                raise TimeoutError
        except TimeoutError:
            raise Unavailable("No access token came in time.") from None
        try:
            token = self._token
            if not token or time.monotonic() >= token[1]:
                token = self._token = self._fetch(_basic(id_env, secret_env))
            return token[0]
        finally:
            self._renewing.release()

    def _fetch(self, authorization: str) -> tuple[str, float]:
        scope = {"scope": self._auth.scope} if self._auth.scope else {}
        headers = {
            "Authorization": authorization,
            "Accept": "application/json",
            "Content-Type": "application/x-www-form-urlencoded",
            "User-Agent": "secondkey",
        }
        form = urlencode({"grant_type": "client_credentials", **scope}).encode()
        asked_at = time.monotonic()
        try:
            reply = self._transport.request("POST", self._token_url, headers, form)
        except (NoConnection, NoReply) as error:
            raise Unavailable(f"No access token came from token_url: {error}.") from error
        if reply.status != 200:
            hint = ": check the client's id and secret" if reply.status in (400, 401, 403) else ""
            raise Unavailable(f"token_url answered HTTP {reply.status}{hint}.")
        try:
            grant = _Grant.model_validate_json(reply.body)
        except ValidationError:
            raise Unavailable("The reply from token_url holds no usable access_token.") from None
        # With no stated lifetime, it is kept until the upstream refuses it.
        lifetime = float("inf") if grant.expires_in is None else grant.expires_in
        kept_for = max(lifetime - RENEW_EARLY_SECONDS, lifetime / 2)
        return f"Bearer {grant.access_token}", asked_at + kept_for


def _basic(user_env: str, password_env: str) -> str:
    pair = f"{secret(user_env)}:{secret(password_env)}"
    return f"Basic {base64.b64encode(pair.encode()).decode()}"
