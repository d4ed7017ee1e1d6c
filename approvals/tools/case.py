"""What an agent says in support of a write. None of it is trusted."""

from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

MAX_SUMMARY_LENGTH = 20_000
MAX_EVIDENCE_ITEMS = 25
MAX_CLAIMS = 50

_Name = Annotated[str, StringConstraints(min_length=1, max_length=200)]
_Claim = bool | int | float | Annotated[str, StringConstraints(max_length=1000)] | None


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, allow_inf_nan=False)


class Evidence(_Strict):
    label: _Name = Field(description="What the link shows, such as Ticket 881.")
    url: str = Field(max_length=2000, description="An http or https address.")

    @field_validator("url")
    @classmethod
    def _is_a_web_address(cls, url: str) -> str:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("must start with https:// or http:// and name a host")
        # These make a browser go somewhere other than the host a reviewer reads.
        if "@" in parts.netloc or "\\" in url or not url.isprintable():
            raise ValueError("must not hold a user name, a backslash or a hidden character")
        return url


class Case(_Strict):
    summary: str = Field(
        min_length=1,
        max_length=MAX_SUMMARY_LENGTH,
        description="For the reviewer: what happened, and why this write is right.",
    )
    evidence: list[Evidence] = Field(default=[], max_length=MAX_EVIDENCE_ITEMS)
    claims: dict[_Name, _Claim] = Field(
        default={},
        max_length=MAX_CLAIMS,
        description="What you believe, by the provider's fact names, such as amount_paid.",
    )

    @field_validator("claims", mode="before")
    @classmethod
    def _from_a_list(cls, claims: Any) -> Any:
        """[{name, value}] says the same, in a form that a model in strict mode can write."""
        if not isinstance(claims, list):
            return claims
        named: dict[str, Any] = {}
        for claim in claims:
            is_pair = isinstance(claim, dict) and claim.keys() == {"name", "value"}
            if not is_pair or not isinstance(claim["name"], str):
                raise ValueError("each must be {name, value}")
            if named.setdefault(claim["name"].strip(), claim["value"]) != claim["value"]:
                raise ValueError("a name is given twice, with two values")
        return named

    @field_validator("evidence", "claims", mode="before")
    @classmethod
    def _blank_means_none(cls, value: Any, info: Any) -> Any:
        return cls.model_fields[info.field_name].default if value in (None, "", []) else value
