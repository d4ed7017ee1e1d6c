"""Refusals: a stable code, and a message that says what to fix."""

from typing import Any


class Refusal(Exception):
    status = 400

    def __init__(self, code: str, message: str, **extra: Any) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.extra = extra


class Unauthenticated(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The request was sound, but things have moved on."""

    status = 409


class TooLarge(Refusal):
    status = 413


class Invalid(Refusal):
    status = 422


class Busy(Refusal):
    """Nothing happened, and the same request may work shortly. `extra` has `retry_after`."""

    status = 503


class BadKey(Exception):
    """In a configuration: the key that is wrong, below its table, and the fix."""


def no_such_action() -> NotFound:
    """One answer for an action that does not exist and for one that is hidden."""
    return NotFound("not_found", "There is no such action. Check its id.")
