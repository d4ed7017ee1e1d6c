"""A kind of connector is a model of its `[connectors.NAME]` table that can make a client."""

import os
from abc import abstractmethod
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import Annotated, ClassVar, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from approvals.connectors.protocol import Connector, Hint, NoEvents, Operation, Unavailable
from approvals.values.durations import Duration


def checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with https:// or http:// and name a host")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user name or password, since this file is recorded")
    if "?" in url or "#" in url:
        raise ValueError("must end with its path, with no ? or #")
    if not url.isascii() or not url.isprintable() or " " in url:
        raise ValueError("must be plain ASCII with no spaces: percent-encode the rest")
    return url.rstrip("/")


EnvName = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
BaseUrl = Annotated[str, AfterValidator(checked_url)]


class ByHand(NamedTuple):
    """How long people have, where they carry a connector's writes out."""

    # After this, one that nobody has taken is flagged as stalled.
    take_within: timedelta
    # After this, one that was taken is unknown.
    finish_within: timedelta


class ConnectorSettings(BaseModel):
    """Subclass it, and name the subclass in the entry point group `secondkey.connectors`."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    # The tools that this kind can serve. None means every tool, users' own included.
    serves: ClassVar[frozenset[str] | None] = None
    # By a warning's code, what it means at this provider, if that can be said more exactly.
    warning_words: ClassVar[Mapping[str, str]] = {}
    # Whether its connector has `lookup`. If not, a restore returns its unsent actions to people.
    can_look_up: ClassVar[bool] = False
    # Whether its connector has `attachment`.
    has_attachments: ClassVar[bool] = False

    kind: str
    timeout: Duration = timedelta(seconds=20)
    sends_per_second: Annotated[int, Field(gt=0)] | None = None

    @abstractmethod
    def connect(self) -> Connector:
        """Each process makes one client for these settings, and its threads share it."""

    def located(self, folder: Path) -> Self:
        """These settings as they are stored, with any path that is relative to `folder` in full."""
        return self

    def operations(self, folder: Path) -> list[Operation] | None:
        """What the upstream offers, asked when a configuration in `folder` is checked or applied.

        None if this kind describes nothing. Raises `Unavailable` with the cause.
        """
        return None

    @property
    def resend_window(self) -> timedelta | None:
        """How long a repeated idempotency key has no second effect. None forbids resending."""
        return None

    def resend_window_for(self, operation: Operation | None) -> timedelta | None:
        """For a kind where only some operations take an idempotency key."""
        return self.resend_window

    @property
    def by_hand(self) -> ByHand | None:
        """If given, no worker sends its writes: a person takes each one and records its end."""
        return None

    @property
    def address(self) -> str | None:
        """Connectors of one kind with the same address reach the same records."""
        return None

    def read_event(self, headers: Mapping[str, str], body: bytes) -> list[Hint]:
        """The writes that a provider's webhook is about. Raises `Refused` unless it is signed."""
        raise NoEvents

    @property
    def secret_names(self) -> list[str]:
        """The environment variables that it reads: every setting whose name ends in `_env`."""
        return [value for name, value in self if name.endswith("_env") and value]


class ReachedByUrl(ConnectorSettings):
    """Its URL is in the file or in the environment, so that one file can serve test and live."""

    # Where it is if the table says neither.
    usual_url: ClassVar[str | None] = None

    base_url: BaseUrl | None = None
    base_url_env: EnvName | None = None

    @model_validator(mode="after")
    def _has_one_url(self) -> Self:
        if self.base_url and self.base_url_env:
            raise ValueError("give base_url or base_url_env, not both")
        if not (self.base_url or self.base_url_env or self.usual_url):
            raise ValueError("base_url is required, or base_url_env to name a variable with it")
        return self

    def url(self) -> str:
        """Raises `Unavailable`. A variable that is not set never falls back to the usual URL."""
        if not self.base_url_env:
            return self.base_url or self.usual_url or ""
        try:
            return checked_url(secret(self.base_url_env))
        except ValueError as error:
            raise Unavailable(f"The URL in {self.base_url_env} {error}.") from None

    @property
    def address(self) -> str:
        try:
            return self.url()
        except Unavailable:
            return f"${self.base_url_env}"


def secret(name: str) -> str:
    value = os.environ.get(name, "").strip()
    if not value:
        raise Unavailable(f"The environment variable {name} is not set.")
    if not value.isascii() or not value.isprintable():
        raise Unavailable(f"The environment variable {name} holds a line break or is not ASCII.")
    return value
