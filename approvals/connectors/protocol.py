"""What every connector takes, gives back and raises."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Status = Literal["succeeded", "submitted", "failed"]


@dataclass(frozen=True)
class Operation:
    """One thing that an upstream says it can do. None of its words is trusted."""

    # The upstream's own name for it, in any spelling.
    name: str
    description: str
    # JSON Schemas. A `$ref` in one points into that same schema.
    arguments: dict[str, Any]
    result: dict[str, Any] | None = None
    # Only a hint for `config discover`: the configuration says what is a read.
    read_only: bool = False
    # Whatever else its kind needs to call it, as JSON: a method and a path, say.
    binding: dict[str, Any] = field(default_factory=dict)
    # Why its kind cannot call it, if so. The upstream's other operations still work.
    unusable: str = ""


@dataclass(frozen=True)
class Reply:
    """An upstream's answer to a write, as `failed_when` and `submitted_when` see it."""

    text: str
    json: Any = None
    error: bool = False
    # The HTTP status, if it has one.
    status: int | None = None


@dataclass(frozen=True)
class Call:
    tool: str
    arguments: dict[str, Any]
    # Set when the call is confined to one customer by a token.
    customer: str | None = None
    action_id: str | None = None
    # The address in the customer token.
    recipient: str | None = None
    # `Checked.pinned` as it was approved.
    pinned: dict[str, Any] = field(default_factory=dict)
    # The tool's operation as it was accepted, for a kind that describes its operations.
    operation: Operation | None = None
    # The application's name for the conversation, for a write's own expressions.
    thread: str = ""

    @property
    def key(self) -> str:
        """The idempotency key. No write goes out without one."""
        if not self.action_id:
            raise ValueError("a write needs an action id")
        return self.action_id


@dataclass(frozen=True)
class Checked:
    """The provider's view of what a write would touch."""

    target: str
    customer: str | None
    facts: dict[str, Any]
    # Facts that become part of the approved payload, such as a file's hash.
    pinned: dict[str, Any] = field(default_factory=dict)
    # The target's page at the provider.
    url: str = ""
    # When the reading began. Secondkey sets it, for a tool with `available`.
    read_at: datetime | None = None
    # Set by the core, if the tool's `done_when` holds already.
    done: bool = False


@dataclass(frozen=True)
class Undo:
    tool: str
    arguments: dict[str, Any]
    # Facts that `check` must still report, or the undo would overwrite a later change.
    expect: dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    status: Status
    reference: str = ""
    message: str = ""
    result: dict[str, Any] = field(default_factory=dict)
    undo: Undo | None = None
    # If given, the tool's `failed_when` and `submitted_when` may overrule `status`.
    reply: Reply | None = None


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    content: bytes


@dataclass(frozen=True)
class ProviderEffect:
    """One write as the provider lists it, whoever made it."""

    reference: str
    action_id: str | None
    target: str
    # In the tool's unit: an integer, a number or a decimal string.
    amount: Any
    currency: str | None
    status: Status
    created_at: datetime | None = None
    # Whose the target is, if the list says so.
    customer: str = ""


@dataclass(frozen=True)
class Hint:
    """A write that a provider's webhook names, by either id. It is only looked up, not believed."""

    reference: str = ""
    action_id: str = ""


class ConnectorError(Exception):
    """Its text is recorded and shown to people, so it holds no credential."""


class Refused(ConnectorError):
    """`check` or `read`: the provider says no. The code `not_found` means no such target."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message


def not_found(target: str) -> Refused:
    """One answer for what does not exist and for what is another customer's."""
    return Refused("not_found", f"There is no {target}.")


class Unavailable(ConnectorError):
    """`check`, `read`, `lookup` or `effects` got no usable answer. It proves nothing."""


class CannotList(Unavailable):
    """`effects`: this provider keeps no list to reconcile with."""


class NotSent(ConnectorError):
    """`execute` surely had no effect and may be tried again: a 429, or no connection was made."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Uncertain(ConnectorError):
    """`execute` may have had its effect. If it has a `reply`, `failed_when` may know better."""

    def __init__(self, message: str, reply: Reply | None = None) -> None:
        super().__init__(message)
        self.reply = reply


class NoEvents(ConnectorError):
    """`read_event`: this connector takes no webhooks from its provider."""


class Connector(ABC):
    """Safe to share between threads. Each method ends within the connector's timeout."""

    def check(self, call: Call) -> Checked | None:
        """What the write would touch. It changes nothing.

        None leaves that to the tool's own `target`, `owner` and `facts`.
        """
        return None

    @abstractmethod
    def execute(self, call: Call) -> Outcome:
        """Send the write once, with the action id as its idempotency key."""

    def read(self, call: Call) -> Any:
        """Any JSON value. Text that is not JSON is `{"text": ...}`."""
        raise Unavailable("This kind of connector serves no reads.")

    def lookup(self, call: Call) -> Outcome | None:
        """What became of this action, or None if the provider shows no trace of it.

        None never leads to a second call outside the resend window, so it is also the answer for a
        provider that cannot be asked.
        """
        return None

    def attachment(self, call: Call) -> Attachment:
        """The very file that the write would send, for the reviewer."""
        raise Unavailable("This kind of connector sends no files.")

    def live_operations(self) -> list[Operation] | None:
        """What the upstream offers just now. None if that cannot change between two `apply`s."""
        return None

    def close(self) -> None:  # noqa: B027
        """Stop whatever it keeps running. It is not used again."""

    def effects(self, tool: str, since: datetime, until: datetime) -> Iterator[ProviderEffect]:
        """Every effect of that tool in the period. The timeout applies to each page."""
        raise CannotList("This kind of connector does not list what it did.")
