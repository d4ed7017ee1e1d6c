"""Refusals as both doors word them (RFC 9457)."""

import logging
from http import HTTPStatus

from django.core.exceptions import TooManyFieldsSent
from pydantic import BaseModel, ConfigDict, Field

from approvals.runtime.database_trouble import trouble_behind
from approvals.values.errors import Busy, Invalid, Refusal
from approvals.values.redaction import redact

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"


class WrongMethod(Refusal):
    status = 405


class Throttled(Refusal):
    status = 429


class Broken(Refusal):
    status = 500


class FieldError(BaseModel):
    field: str
    message: str


class Problem(BaseModel):
    model_config = ConfigDict(extra="allow")

    type: str
    title: str
    status: int
    code: str = Field(description="Stable. New codes may be added.")
    detail: str = Field(description="What to fix.")
    errors: list[FieldError] | None = None
    retry_after: float | None = Field(default=None, description="In seconds.")

    @property
    def body(self) -> bytes:
        return self.model_dump_json(exclude_none=True).encode()

    @property
    def headers(self) -> dict[str, str]:
        headers = {"Content-Type": MEDIA_TYPE, "Cache-Control": "no-store"}
        if self.status in (429, 503):
            headers["Retry-After"] = str(max(1, round(self.retry_after or 1)))
        if self.status == 401:
            headers["WWW-Authenticate"] = 'Bearer realm="secondkey"'
        return headers


def problem_of(error: Exception) -> Problem:
    refusal = _as_refusal(error)
    return Problem(
        **redact(refusal.extra),
        type="about:blank",
        title=HTTPStatus(refusal.status).phrase,
        status=refusal.status,
        code=refusal.code,
        detail=redact(refusal.message),
    )


def _as_refusal(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, TooManyFieldsSent):
        return Invalid("invalid_arguments", "The address has too many parameters.")
    # Either may have struck after the commit, so neither claims that nothing happened.
    again = "Send the same request again, with the same idempotency key if it has one."
    if trouble := trouble_behind(error):
        logger.warning("The database %s: %s", trouble, error)
        return Busy("unavailable", f"Secondkey's database {trouble}. {again}", retry_after=2)
    logger.error("An agent's call failed", exc_info=error)
    return Broken("internal_error", f"Secondkey failed, and has logged why. {again}")
