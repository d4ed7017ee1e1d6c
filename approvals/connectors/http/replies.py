"""What an HTTP connector may answer. Unknown fields are ignored, so the protocol can grow."""

import json
from datetime import UTC, datetime
from typing import Annotated, Any, Literal, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    Field,
    RootModel,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    model_validator,
)

from approvals.connectors.protocol import Status
from approvals.values.money import MAX_MINOR_UNITS, exponent_of
from approvals.values.redaction import is_storable

MAX_MESSAGE_LENGTH = 1000


def _identifier(value: object) -> object:
    if type(value) is int:
        return str(value)
    if isinstance(value, str) and not is_storable(value):
        raise ValueError("holds a NUL or a lone surrogate")
    return value


def _currency(code: str) -> str:
    exponent_of(code.upper())
    return code.upper()


def _words(value: object) -> str:
    """A message or a reference is never the reason to disbelieve an outcome."""
    return str(value)[:MAX_MESSAGE_LENGTH]


Identifier = Annotated[str, Field(max_length=255), BeforeValidator(_identifier)]
Words = Annotated[Any, AfterValidator(_words)]
Amount = Annotated[StrictInt, Field(ge=0, le=MAX_MINOR_UNITS)]
Currency = Annotated[str, Field(max_length=3), AfterValidator(_currency)]
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


def _as_object(value: Any) -> Any:
    """PHP writes an empty object as an empty list."""
    return {} if value == [] else value


Object = Annotated[dict[str, Any], BeforeValidator(_as_object)]


class _Reply(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _blank_means_absent(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return _as_object(value)
        required = {name for name, field in cls.model_fields.items() if field.is_required()}
        return {
            name: item
            for name, item in value.items()
            if item is not None and (name in required or item not in ("", [], {}))
        }


class Result(RootModel[Object]):
    pass


class Refusal(_Reply):
    code: Annotated[str, Field(pattern=r"^[A-Za-z0-9_.-]{1,64}$")] = "refused"
    message: Words = "The provider refused."


class Check(_Reply):
    target: Annotated[Identifier, Field(min_length=1)]
    customer: Identifier = ""
    facts: dict[str, Any] = {}
    pinned: dict[str, Any] = {}
    url: Annotated[str, Field(pattern=r"^(https?://\S+)?$", max_length=2000)] = ""


class EarlierRefund(_Reply):
    reference: Words = ""
    action_id: Identifier | None = None
    amount: Amount
    status: Status


class PaymentReply(_Reply):
    """What is left of a payment is computed from these, so a list that is missing is an error."""

    amount_paid: Amount
    currency: Currency
    disputed: StrictBool = False
    refunds: list[EarlierRefund]


class RefundCheck(_Reply):
    facts: PaymentReply


class Undo(_Reply):
    tool: Identifier
    arguments: Object
    expect: dict[str, Any] = {}


class OutcomeReply(_Reply):
    status: Status
    reference: Words = ""
    message: Words = ""
    result: dict[str, Any] = {}
    undo: Undo | None = None


class Lookup(_Reply):
    status: Literal[Status, "absent"]


class Effect(_Reply):
    reference: Annotated[Identifier, Field(min_length=1)]
    action_id: Identifier = ""
    target: Identifier = ""
    # In the tool's unit, by which it is checked.
    amount: Amount | StrictFloat | Annotated[str, Field(max_length=64)] | None = None
    currency: Currency | None = None
    status: Status
    created_at: Moment | None = None
    customer: Identifier = ""


class Page(_Reply):
    items: list[Effect]
    next_cursor: Annotated[str, Field(max_length=2000), BeforeValidator(_identifier)] = ""


Shape = TypeVar("Shape", bound=BaseModel)


class Unreadable(Exception):
    """Its text names the field, and quotes nothing of the reply."""


def parse(shape: type[Shape], body: bytes) -> Shape:
    try:
        return shape.model_validate(json.loads(body))
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"])) or "the body"
        raise Unreadable(f"its reply does not fit the protocol ({where}: {first['msg']})") from None
    except (ValueError, RecursionError):
        raise Unreadable("its reply is not JSON") from None
