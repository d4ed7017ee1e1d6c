"""The `[webhooks.NAME]` and `[notifications.NAME]` tables of the configuration file."""

from datetime import timedelta
from typing import Annotated, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    StringConstraints,
    field_validator,
)

from approvals.connectors.settings import EnvName
from approvals.values.durations import Duration

LONGEST_TIMEOUT = timedelta(seconds=60)


def _event_name(value: object) -> object:
    return value.strip().lower().removeprefix("action.") if isinstance(value, str) else value


_one_or_more = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)

Name = Annotated[str, StringConstraints(to_lower=True)]
# The state that an action has entered.
WebhookEvent = Annotated[
    Literal[
        "pending",
        "approved",
        "needs_info",
        "rejected",
        "expired",
        "cancelled",
        "superseded",
        "unknown",
        "submitted",
        "succeeded",
        "failed",
    ],
    BeforeValidator(_event_name),
]
NotificationEvent = Annotated[
    Literal[
        "new",
        "answered",
        "to_do",
        "escalated",
        "unknown",
        "stalled",
        "reversed",
        "mismatch",
        "failed",
        "tool_changed",
        "proposal",
    ],
    BeforeValidator(_event_name),
]
# Left out, a filter takes everything. An empty one would take nothing, which nobody means.
Labels = Annotated[tuple[str, ...], _one_or_more, Field(min_length=1)] | None
Names = Annotated[tuple[Name, ...], _one_or_more, Field(min_length=1)] | None


class _Shared(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    agents: Names = None
    tools: Names = None
    timeout: Duration = timedelta(seconds=10)

    @field_validator("timeout")
    @classmethod
    def _is_short(cls, timeout: timedelta) -> timedelta:
        if timeout > LONGEST_TIMEOUT:
            raise ValueError(f'must be at most "{LONGEST_TIMEOUT.seconds}s"')
        return timeout

    @property
    def secret_names(self) -> list[str]:
        """The environment variables this receiver needs."""
        return [value for name, value in self if name.endswith("_env") and value]

    def covers(self, agent: str, tool: str) -> bool:
        return agent in (self.agents or [agent]) and tool in (self.tools or [tool])


class WebhookSettings(_Shared):
    url: str
    secret_env: EnvName
    # While a secret is being replaced, messages are signed with both.
    previous_secret_env: EnvName | None = None
    events: Annotated[tuple[WebhookEvent, ...], _one_or_more, Field(min_length=1)] = (
        "needs_info",
        "rejected",
        "expired",
        "cancelled",
        "superseded",
        "unknown",
        "submitted",
        "succeeded",
        "failed",
    )
    give_up_after: Duration = timedelta(days=3)

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, text: str) -> str:
        try:
            url = HttpUrl(text)
        except ValueError:
            raise ValueError('must be an address like "https://example.com/hooks"') from None
        if url.username or url.password:
            raise ValueError(
                "must not hold a user name or password, since the configuration is kept in the "
                "audit log: have the receiver check the signature instead"
            )
        return str(url)


class NotificationSettings(_Shared):
    # An Apprise URL holds its own credentials, so it never stands in the file.
    url_env: EnvName
    events: Annotated[tuple[NotificationEvent, ...], _one_or_more, Field(min_length=1)] = (
        "new",
        "to_do",
        "escalated",
        "unknown",
        "stalled",
        "reversed",
        "mismatch",
        "tool_changed",
        "proposal",
    )
    queues: Labels = None
    # At most this many messages go out in one `digest_every`. The rest are gathered into one.
    digest_after: Annotated[int, Field(gt=0, le=1000, strict=True)] = 5
    digest_every: Duration = timedelta(minutes=5)
    give_up_after: Duration = timedelta(days=1)
