"""How a tool declares that people should read a value. Nothing is guessed from a name."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from approvals.tools.money_fields import Unit
from approvals.values.money import exponent_of

# money: whole minor units of the `currency` beside or above it. time: ISO 8601 with an offset.
# words: a code such as requested_by_customer. text and code: lines, compared one by one.
FormatName = Literal["money", "time", "date", "words", "link", "text", "code"]
# The names that lead to a value. The items of a list have the path of the list.
Path = tuple[str, ...]
# In a declared path, any one name.
ANY_NAME = "*"
Value = TypeVar("Value")

# The formats of JSON Schema that are also ours.
_SCHEMA_FORMATS: dict[str, FormatName] = {"date-time": "time", "date": "date"}


def _currency(written: str) -> str:
    exponent_of(written.upper())
    return written.upper()


class _Declared(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class MoneyFormat(_Declared):
    format: Literal["money"] = "money"
    unit: Unit = "minor"
    # The name of the field, beside or above the amount, that holds its currency.
    currency: str | None = None
    fixed_currency: Annotated[str, AfterValidator(_currency)] | None = None


class Replaced(_Declared):
    """The fact that an argument takes the place of."""

    # A dotted path.
    fact: Annotated[str, Field(min_length=1)]
    # In a list of records, the fields that tell one row from another.
    key: Annotated[
        tuple[str, ...], BeforeValidator(lambda key: [key] if isinstance(key, str) else key)
    ] = ()

    @property
    def path(self) -> str:
        """It may be written as CEL would write it."""
        return self.fact.removeprefix("facts.")


Format = FormatName | MoneyFormat


def by_path(declared: Mapping[str, Value]) -> dict[Path, Value]:
    return {tuple(dotted.split(".")): value for dotted, value in declared.items()}


def formats_in(schema: Any, path: Path = ()) -> Iterator[tuple[Path, Format]]:
    """Where a JSON Schema says that a value is a date or a time."""
    if isinstance(schema, list):
        for branch in schema:
            yield from formats_in(branch, path)
    elif isinstance(schema, dict):
        if format := _SCHEMA_FORMATS.get(str(schema.get("format"))):
            yield path, format
        for keyword in ("items", "prefixItems", "allOf", "anyOf", "oneOf"):
            yield from formats_in(schema.get(keyword), path)
        for name, field in schema.get("properties", {}).items():
            yield from formats_in(field, (*path, name))
