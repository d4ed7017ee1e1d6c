"""What every connector takes, gives back and raises."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

Status = Literal["succeeded", "submitted", "failed"]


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


@dataclass(frozen=True)
class ProviderEffect:
    """One write as the provider lists it, whoever made it."""

    reference: str
    action_id: str | None
    target: str
    amount: int | None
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
    """`execute` may have had its effect."""


class NoEvents(ConnectorError):
    """`read_event`: this connector takes no webhooks from its provider."""


class Connector(ABC):
    """Safe to share between threads. Each method ends within the connector's timeout."""

    @abstractmethod
    def check(self, call: Call) -> Checked:
        """What the write would touch. It changes nothing."""

    @abstractmethod
    def execute(self, call: Call) -> Outcome:
        """Send the write once, with the action id as its idempotency key."""

    def read(self, call: Call) -> dict[str, Any]:
        raise Unavailable("This kind of connector serves no reads.")

    def lookup(self, call: Call) -> Outcome | None:
        """What became of this action, or None if the provider shows no trace of it.

        None never leads to a second call outside the resend window, so it is also the answer for a
        provider that cannot be asked.
        """
        return None

    def effects(self, tool: str, since: datetime, until: datetime) -> Iterator[ProviderEffect]:
        """Every effect of that tool in the period. The timeout applies to each page."""
        raise CannotList("This kind of connector does not list what it did.")
