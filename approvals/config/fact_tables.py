"""The keys of a `[tools.NAME]` table that say what to read, and what a reply means."""

from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StringConstraints,
    model_validator,
)

from approvals.config.expressions import compiled, tool_condition
from approvals.tools.facts import Fact, Follow

MAX_FACTS = 30


def _expression(source: str) -> str:
    compiled(source)
    return source


def _as_text(value: Any) -> Any:
    """`limit = 5` means what `limit = "5"` does."""
    if isinstance(value, dict | list):
        raise ValueError("""write it as one expression in quotes, like "{'id': arguments.id}\"""")
    return str(value).lower() if isinstance(value, bool) else str(value)


Expression = Annotated[str, BeforeValidator(_as_text), AfterValidator(_expression)]
Condition = Annotated[str, BeforeValidator(_as_text), AfterValidator(tool_condition)]
FactName = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,47}$")]
ReadName = Annotated[str, StringConstraints(to_lower=True, min_length=1)]

_STRICT = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class FactTable(BaseModel):
    model_config = _STRICT

    read: ReadName = ""
    arguments: dict[str, Expression] = Field({}, alias="with")
    each: Expression = ""
    optional: StrictBool = False
    value: Expression = ""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.read) == bool(self.value):
            raise ValueError("a fact has either read or value: give exactly one")
        if self.value and (self.arguments or self.each or self.optional):
            raise ValueError("with, each and optional belong to a read: remove them")
        return self


class FollowTable(BaseModel):
    model_config = _STRICT

    read: ReadName
    arguments: dict[str, Expression] = Field({}, alias="with")
    succeeded_when: Condition
    failed_when: Condition = ""


class FactKeys(BaseModel):
    model_config = _STRICT

    facts: Annotated[dict[FactName, FactTable], Field(max_length=MAX_FACTS)] = {}
    owner: Expression = ""
    done_when: Condition = ""
    failed_when: Condition = ""
    submitted_when: Condition = ""
    not_found_when: Condition = ""
    reference: Expression = ""
    follow: FollowTable | None = None
    max_result_bytes: Annotated[int, Field(ge=1000, le=1_000_000, strict=True)] | None = None

    def fact_fields(self) -> dict[str, Any]:
        """The same keys, as a `Tool` has them."""
        return {name: getattr(self, name) for name in FactKeys.model_fields} | {
            "facts": {name: Fact(**dict(table)) for name, table in self.facts.items()},
            "follow": self.follow and Follow(**dict(self.follow)),
        }
