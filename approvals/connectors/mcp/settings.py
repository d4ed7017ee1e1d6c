import json
from contextlib import closing
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from approvals.connectors.protocol import Connector, Operation, Unavailable
from approvals.connectors.settings import ConnectorSettings, EnvName, secret


def _endpoint(url: str) -> str:
    """Kept as written: to many servers /mcp and /mcp/ are different places."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must start with https:// or http:// and name a host")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user name or password: use token_env")
    if "#" in url or not url.isascii() or not url.isprintable() or " " in url:
        raise ValueError("must be plain ASCII with no spaces or #: percent-encode the rest")
    return url


def _listed(command: object) -> object:
    if isinstance(command, str):
        raise ValueError('must be a list, such as ["some-server", "--root", "/srv/files"]')
    return command


Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]


class McpSettings(ConnectorSettings):
    """It has no resend window, since MCP has no idempotency key."""

    url: Annotated[str, AfterValidator(_endpoint)] | None = None
    url_env: EnvName | None = None
    token_env: EnvName | None = None

    command: Annotated[tuple[Text, ...], BeforeValidator(_listed)] | None = None
    env: tuple[EnvName, ...] = ()
    # Where the command runs. It is made a full path when the file is applied.
    folder: Text = "."

    @model_validator(mode="after")
    def _one_way_to_reach_it(self) -> Self:
        if sum(way is not None for way in (self.url, self.url_env, self.command)) != 1:
            raise ValueError("give exactly one of url, url_env and command")
        if self.command is None:
            if self.env or self.folder != ".":
                raise ValueError("env and folder go with command; a url takes token_env")
        elif not self.command or not self.command[0]:
            raise ValueError("command must start with the program to run")
        elif self.token_env:
            raise ValueError("token_env goes with url; name a command's variables in env")
        return self

    def located(self, folder: Path) -> Self:
        if not self.command:
            return self
        return self.model_copy(update={"folder": str((folder / self.folder).resolve())})

    def connect(self) -> Connector:
        from approvals.connectors.mcp.connector import McpConnector
        from approvals.connectors.mcp.over_http import HttpServer
        from approvals.connectors.mcp.over_stdio import StdioServer

        if self.command:
            return McpConnector(StdioServer(self.command, self.folder, self.env), self.timeout)
        token = secret(self.token_env) if self.token_env else None
        server = HttpServer(self._url(), token)
        return McpConnector(server, self.timeout, server.shortcut)

    def operations(self, folder: Path) -> list[Operation] | None:
        with closing(self.located(folder).connect()) as connector:
            return connector.live_operations()

    @property
    def address(self) -> str:
        if self.command:
            return json.dumps([self.folder, *self.command])
        try:
            parts = urlsplit(self._url())
        except Unavailable:
            return f"${self.url_env}"
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
        return f"{parts.hostname}:{port}{parts.path.rstrip('/')}?{parts.query}"

    @property
    def secret_names(self) -> list[str]:
        return [*super().secret_names, *self.env]

    def _url(self) -> str:
        if not self.url_env:
            return self.url or ""
        try:
            return _endpoint(secret(self.url_env))
        except ValueError:
            raise Unavailable(
                f"The environment variable {self.url_env} must hold an https:// or http:// "
                "address, with no user name, password or spaces."
            ) from None
