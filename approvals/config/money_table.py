"""A tool's `money` table, and the checks of every path that a tool's table names."""

from collections.abc import Iterator
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from approvals.config.expressions import quantity
from approvals.tools.definition import PLACEHOLDER, Tool
from approvals.tools.json_schema.structure import parts, types_of
from approvals.tools.money_fields import Direction, MoneyFields, Unit
from approvals.values.money import exponent_of
from approvals.values.paths import overlap


def _currency(code: str) -> str:
    exponent_of(code.upper())
    return code.upper()


def _word(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


class MoneyTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)

    amount: Annotated[str, Field(min_length=1)] = "amount"
    currency: Annotated[str, Field(min_length=1)] = "currency"
    fixed_currency: Annotated[str, AfterValidator(_currency)] | None = None
    unit: Annotated[Unit, BeforeValidator(_word)] = "minor"
    available: Annotated[str, AfterValidator(quantity)] | None = None
    available_is_net: bool = True
    direction: Annotated[Direction, BeforeValidator(_word)] = "out"

    @model_validator(mode="after")
    def _has_one_currency(self) -> Self:
        if self.fixed_currency and "currency" in self.model_fields_set:
            raise ValueError("give currency or fixed_currency, not both")
        return self

    @property
    def fields(self) -> MoneyFields:
        return MoneyFields(**dict(self))


def path_problems(tool: Tool) -> Iterator[tuple[str, str]]:
    """Each as the key that is wrong, and the fix."""
    yield from _target_problems(tool)
    yield from _money_problems(tool)
    permanent = filter(None, [tool.target, *(tool.money.paths if tool.money else ())])
    for path in permanent:
        if any(overlap(path, personal) for personal in tool.sensitive):
            yield (
                "sensitive",
                f"{path} is kept in the audit log for good, so it cannot be sensitive",
            )
    for path in sorted(tool.sensitive):
        if tool.takes(path) and any(isinstance(step, int) for step in tool.steps_to(path)):
            yield "sensitive", f"{path}: leave out the position, and the path means every item"
    for path in PLACEHOLDER.findall(tool.title):
        is_personal = any(overlap(path, personal) for personal in tool.sensitive)
        if is_personal or not (path == "money" or tool.takes(path)):
            yield "title", f"{{{path}}} must be money or an argument that is not sensitive"


def _target_problems(tool: Tool) -> Iterator[tuple[str, str]]:
    path = tool.target
    if not (path and tool.takes(path)) and set(tool.routes) != {""}:
        yield "connector", "routing by prefix needs a target: add one, or name one connector"
    if path is None:
        return
    # A bare name that is declared nowhere is far more often a slip than a fact.
    is_fact = tool.is_write and ("." in path or path in tool.facts) and not tool.takes(path)
    if not (is_fact or _may_be(tool, path, "string", "integer")):
        yield (
            "target",
            f"{path} must be a required argument of type string or integer, "
            "or a dotted path to one in the arguments or the facts",
        )


def _money_problems(tool: Tool) -> Iterator[tuple[str, str]]:
    if not (money := tool.money):
        return
    if not tool.is_write:
        yield "money", "a read moves no money: remove it"
    for path in money.paths:
        prefix, _, rest = path.partition(".")
        if prefix in ("arguments", "facts") and rest and not tool.takes(path):
            yield "money", f"{path} is a path and not an expression: write {rest}"
    if money.amount == tool.target or (
        tool.amount_is_argument and not _may_be(tool, money.amount, "integer", "string")
    ):
        yield "money", f"{money.amount} must be a required integer, number or decimal string"
    has_currency = not money.fixed_currency and tool.takes(money.currency)
    if has_currency and tool.amount_is_argument and not _may_be(tool, money.currency, "string"):
        yield "money", f"{money.currency} must be a string, or else give fixed_currency"


def _may_be(tool: Tool, path: str, *types: str) -> bool:
    """Below an object that declares no properties, anything may be."""
    if not tool.takes(path):
        return False
    if schemas := tool.schemas_at(path):
        return any(types_of(schema) & set(types) for schema in schemas)
    above = path
    while "." in above and not (schemas := tool.schemas_at(above := above.rpartition(".")[0])):
        continue
    return any(_is_free_form(schema) for schema in schemas)


def _is_free_form(schema: Any) -> bool:
    declares = any(part.get("properties") for part in parts(schema))
    return "object" in types_of(schema) and not declares
