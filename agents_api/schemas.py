"""What the operations take and give. OpenAPI and MCP both describe them from here."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, SkipValidation, ValidationError, field_validator

from approvals.agents.agent_view import ActionView, Notice
from approvals.tools.case import Case
from approvals.values.errors import Invalid
from approvals.values.redaction import excerpt, is_storable
from approvals.values.states import State
from approvals.values.ties import MAX_METADATA_PAIRS, MAX_THREAD_CHARACTERS, Ties

MAX_WAIT_SECONDS = 60
MAX_PAGE_SIZE = 100
MAX_ERRORS_LISTED = 10

StateFilter = StrEnum("StateFilter", ["open", *State])  # type: ignore[misc]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)

    @classmethod
    def read(cls, raw: dict[str, Any]) -> Self:
        """Null stands for a field that was left out, and so does "" for an optional one."""
        optional = {name for name, field in cls.model_fields.items() if not field.is_required()}
        given = {
            name: value
            for name, value in raw.items()
            if value is not None and not (value == "" and name in optional)
        }
        # What lies deeper is passed on to the domain, which checks it in the same way.
        texts = {name: value for name, value in given.items() if isinstance(value, str)}
        if broken := [name for name in given if not is_storable(name + texts.get(name, ""))]:
            raise _invalid([(broken[0], "holds a NUL or half of a surrogate pair: remove it")])
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            unknown = f"is not a field; the fields are {', '.join(cls.model_fields)}"
            raise _invalid(
                [
                    (
                        ".".join(map(str, found["loc"])),
                        unknown if found["type"] == "extra_forbidden" else found["msg"],
                    )
                    for found in error.errors()[:MAX_ERRORS_LISTED]
                ]
            ) from None


def _invalid(problems: list[tuple[str, str]]) -> Invalid:
    errors = [{"field": excerpt(at, 200), "message": words} for at, words in problems]
    detail = " ".join(f"{error['field']}: {error['message']}." for error in errors)
    return Invalid("invalid_arguments", detail, errors=errors)


THREAD_FIELD = Field(
    default=None,
    description="Your own name for the conversation or ticket.",
    json_schema_extra={"maxLength": MAX_THREAD_CHARACTERS},
)
METADATA_FIELD = Field(
    default=None,
    description="Your own labels, which come back with the action.",
    json_schema_extra={"maxProperties": MAX_METADATA_PAIRS},
)


class Write(Request):
    tool: str = Field(max_length=200, description="A write from GET /tools.")
    arguments: SkipValidation[dict[str, Any]] = Field(
        default={}, description="As that tool's schema says."
    )
    case: SkipValidation[Case | None] = Field(
        default=None, description="Required for whatever a person reviews."
    )
    thread: SkipValidation[str | None] = THREAD_FIELD
    metadata: SkipValidation[dict[str, str] | None] = METADATA_FIELD
    after: str | None = Field(
        default=None,
        max_length=200,
        description="An action's id. This one is sent only once that has succeeded, "
        "and is cancelled if it ends otherwise.",
    )

    @property
    def ties(self) -> Ties:
        return Ties(self.thread, self.metadata, self.after)


class ActionId(Request):
    action_id: str = Field(max_length=200, description="The action's id.")


class Status(ActionId):
    wait: float = Field(
        default=0,
        ge=0,
        description="Seconds to wait until it is done or needs your answer, such as 25. "
        f"More than {MAX_WAIT_SECONDS} counts as {MAX_WAIT_SECONDS}.",
    )


class Answer(ActionId):
    answer: str = Field(min_length=1, description="For the reviewer, in plain words.")


class Listing(Request):
    state: StateFilter | None = Field(
        default=None, description="Only this state. open is every state that is not done."
    )
    target: str | None = Field(
        default=None, max_length=255, description="Only actions on this payment or record id."
    )
    thread: str | None = Field(
        default=None, max_length=MAX_THREAD_CHARACTERS, description="Only this thread's."
    )
    idempotency_key: str | None = Field(
        default=None, max_length=255, description="Only what this key staged."
    )
    limit: int = Field(default=50, ge=1, le=MAX_PAGE_SIZE)
    cursor: str | None = Field(
        default=None, max_length=200, description="The last page's next_cursor."
    )

    @field_validator("state", mode="before")
    @classmethod
    def _in_any_case(cls, state: Any) -> Any:
        return state.strip().lower() if isinstance(state, str) else state


class TokenRequest(Request):
    customer: str = Field(min_length=1, description="The customer's id at the provider.")
    email: str = Field(default="", description="Where send_document mails to.")
    tools: list[str] | None = Field(default=None, description="Some of the agent's grants.")
    ttl_seconds: int | None = Field(default=None, ge=1, description="How long it lasts.")
    thread: SkipValidation[str | None] = THREAD_FIELD
    metadata: SkipValidation[dict[str, str] | None] = METADATA_FIELD


class Token(BaseModel):
    token: str
    expires_at: datetime


class ActionPage(BaseModel):
    items: list[ActionView]
    next_cursor: str | None


class Preview(BaseModel):
    outcome: str = Field(description="refused, applied or reviewed")
    why: str
    code: str | None = Field(description="The error code that staging would give.")
    title: str | None
    approvals_needed: int
    rules: list[str]
    warnings: list[Notice]
    refundable: int | None = Field(description="What is left of the payment, in minor units.")
    available: int | float | str | None = Field(
        default=None, description="What the target can still give, in the tool's own unit."
    )


class ToolView(BaseModel):
    name: str
    effect: str = Field(description="read, reversible or irreversible")
    description: str
    arguments: dict[str, Any] = Field(description="A JSON Schema.")
    result: dict[str, Any] | None = Field(description="A read's JSON Schema.")


class Menu(BaseModel):
    items: list[ToolView]
