"""The YAML and `$ref` libraries are imported only where a spec is read."""

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from approvals.connectors.openapi.auth import Auth, HeaderName
from approvals.connectors.protocol import Connector, Operation, Unavailable
from approvals.connectors.settings import ReachedByUrl
from approvals.values.durations import Duration

_OWN_HEADERS = frozenset(
    {
        *("host", "authorization", "proxy-authorization", "connection", "accept-encoding"),
        *("content-type", "content-length", "content-encoding", "transfer-encoding"),
    }
)


class Idempotency(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    header: HeaderName | None = None
    field: Annotated[str, Field(min_length=1)] | None = None

    @model_validator(mode="after")
    def _is_one_place(self) -> Self:
        if bool(self.header) == bool(self.field):
            raise ValueError("give either header or field")
        if (self.header or "").lower() in _OWN_HEADERS:
            raise ValueError(f"the header {self.header} has another use")
        return self


class OpenApiSettings(ReachedByUrl):
    spec: Annotated[str, Field(pattern=r"^[^\x00]+$")]
    auth: Auth | None = None
    headers: dict[HeaderName, Annotated[str, Field(pattern=r"^[ -~]+$")]] = {}
    idempotency: Idempotency | None = None
    idempotency_window: Duration | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if "://" in self.spec:
            raise ValueError("spec is a file, and is never fetched: save it beside this one")
        if self.idempotency_window and not self.idempotency:
            raise ValueError("idempotency_window needs idempotency, to say where the key goes")
        named = [table.header for table in (self.auth, self.idempotency) if table]
        taken = _OWN_HEADERS | {name.lower() for name in named if name}
        for name in self.headers:
            if name.lower() in taken:
                raise ValueError(f"headers cannot set {name}, which Secondkey sets itself")
        return self

    def connect(self) -> Connector:
        from approvals.connectors.openapi.connector import OpenApiConnector

        return OpenApiConnector(self, self.url())

    def operations(self, folder: Path) -> list[Operation]:
        from approvals.connectors.openapi.operations import operations_of
        from approvals.connectors.openapi.spec import BadSpec, read_spec

        key = self.idempotency or Idempotency.model_construct()
        try:
            spec = read_spec(folder / self.spec)
            return operations_of(spec, key_header=key.header, key_field=key.field)
        except BadSpec as error:
            raise Unavailable(f"The spec {self.spec} cannot be used: {error}.") from None

    def resend_window_for(self, operation: Operation | None) -> timedelta | None:
        takes_key = operation is not None and "key" in operation.binding
        return self.idempotency_window if takes_key else None

    @property
    def secret_names(self) -> list[str]:
        of_auth = [value for name, value in self.auth or () if name.endswith("_env") and value]
        return [*super().secret_names, *of_auth]
