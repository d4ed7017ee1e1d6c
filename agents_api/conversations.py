"""What only an application does, and so only over REST: supply transcripts, and read the feed."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from agents_api.operations import Json, request
from agents_api.schemas import MAX_PAGE_SIZE, MAX_WAIT_SECONDS, Request
from approvals.agents import feed, transcripts
from approvals.agents.agent_view import ActionView, views_of
from approvals.agents.calls import record_status, refusals_recorded
from approvals.policy.menu import Caller
from approvals.values.errors import Invalid

MAX_TRANSCRIPT_MESSAGES = 3000
MAX_MESSAGE_CHARACTERS = 200_000


class Message(BaseModel):
    model_config = ConfigDict(extra="forbid")

    role: Literal["user", "assistant", "tool", "system"]
    text: str = Field(max_length=MAX_MESSAGE_CHARACTERS)

    @field_validator("role", mode="before")
    @classmethod
    def _in_any_case(cls, role: Any) -> Any:
        return role.strip().lower() if isinstance(role, str) else role

    @field_validator("text", mode="before")
    @classmethod
    def _as_it_can_be_stored(cls, text: Any) -> Any:
        """A turn that only calls a tool has no text, and cutting a turn can halve an emoji."""
        if isinstance(text, str):
            return text.encode(errors="replace").decode()
        return "" if text is None else text


class NewTranscript(Request):
    messages: list[Message] = Field(
        max_length=MAX_TRANSCRIPT_MESSAGES, description="The whole conversation, oldest first."
    )
    customer: str = Field(default="", description="Whose thread it is, for a per-customer key.")


class StoredTranscript(BaseModel):
    id: str = Field(description="What the audit log calls it.")
    thread: str
    version: int
    digest: str


class FeedQuery(Request):
    cursor: str = Field(
        default="0",
        max_length=200,
        description="The last reply's next_cursor. Without one, the feed starts at its beginning.",
    )
    limit: int = Field(default=50, ge=1, le=MAX_PAGE_SIZE)
    wait: float = Field(
        default=0,
        ge=0,
        description="Seconds to wait for a change, if there is none yet. "
        f"More than {MAX_WAIT_SECONDS} counts as {MAX_WAIT_SECONDS}.",
    )


class ChangeView(BaseModel):
    type: str = Field(description="action. and the state that it entered, as in a webhook.")
    timestamp: datetime
    previous_state: str | None
    customer: str | None
    action: ActionView = Field(description="As it stands now, which may be further on.")


class Feed(BaseModel):
    items: list[ChangeView]
    next_cursor: str = Field(description="Keep it once you have dealt with the items.")
    has_more: bool


def put_transcript(caller: Caller, thread: str, raw: Json) -> StoredTranscript:
    # A refusal keeps none of the messages: nothing would say whose they are.
    with refusals_recorded(caller, "put_transcript"):
        given = NewTranscript.read(raw)
        messages = [message.model_dump() for message in given.messages]
        stored = transcripts.put_transcript(caller, thread, messages, given.customer)
    return StoredTranscript.model_validate(stored, from_attributes=True)


def list_changes(caller: Caller, raw: Json) -> Feed:
    """Oldest first."""
    asked = request(FeedQuery, caller, "list_changes", raw)
    with refusals_recorded(caller, "list_changes", raw):
        if not (asked.cursor.isascii() and asked.cursor.isdigit() and len(asked.cursor) <= 18):
            raise Invalid("invalid_cursor", "Pass the last reply's next_cursor as it came.")
    page = feed.changes_after(caller, int(asked.cursor), asked.limit)
    actions = list({action.id: action for _, action in page.changes}.values())
    record_status(caller, "list_changes", actions)
    views = {view.id: view for view in views_of(actions)}
    items = [
        ChangeView(
            type=f"action.{change.state}",
            timestamp=change.at,
            previous_state=change.previous_state or None,
            customer=action.customer_id,
            action=views[action.id],
        )
        for change, action in page.changes
    ]
    return Feed(items=items, next_cursor=str(page.position), has_more=page.has_more)
