"""How to call one operation. It is stored with the configuration, so no call reads the spec."""

from typing import Literal

from pydantic import BaseModel

BODY = "body"


class Parameter(BaseModel):
    # What agents call it, which differs from `name` only where two names clash.
    argument: str
    name: str
    place: Literal["path", "query"]
    # One of OpenAPI's styles, or "json".
    style: str
    explode: bool


class Body(BaseModel):
    media_type: str
    encoding: Literal["json", "form", "multipart", "text", "base64"]
    # The fields of a form that have a style of their own, and whether each is exploded.
    styles: dict[str, tuple[str, bool]] = {}
    # The parts of a multipart body that are files, and the media type of each.
    files: dict[str, str] = {}


class Key(BaseModel):
    """Where the operation takes its idempotency key, and in what form."""

    place: Literal["header", "body"]
    name: str
    max_length: int | None = None
    is_uuid: bool = False


class Binding(BaseModel):
    method: str
    path: str
    parameters: list[Parameter] = []
    body: Body | None = None
    key: Key | None = None
