"""A write's amount and currency, from its arguments or else from the provider's facts."""

from collections.abc import Iterator, Mapping
from typing import Any

from approvals.connectors.protocol import Refused, Unavailable
from approvals.tools.definition import Tool
from approvals.tools.json_schema.explaining import Problem
from approvals.values.money import Money, exact, exponent_of
from approvals.values.paths import value_at

Json = Mapping[str, Any]


def money_of(tool: Tool, arguments: Json, pinned: Json) -> Money | None:
    """Raises ValueError unless the arguments and the pinned facts have been checked."""
    if not (fields := tool.money):
        return None
    amount = (
        tool.argument(arguments, fields.amount)
        if tool.amount_is_argument
        else pinned.get(fields.amount)
    )
    given = tool.argument(arguments, fields.currency)
    # The provider's word on the currency of its own amount goes before the agent's.
    currency = given if tool.amount_is_argument and given else pinned.get(fields.currency, given)
    return fields.read(amount, fields.fixed_currency or _code(currency))


def with_tidy_currency(tool: Tool, arguments: dict[str, Any]) -> dict[str, Any]:
    """In capitals, unless the tool's schema wants it as it is."""
    if not tool.money or tool.money.fixed_currency or not tool.amount_is_argument:
        return arguments
    given = tool.argument(arguments, tool.money.currency)
    if not isinstance(given, str) or given == (tidy := given.strip().upper()):
        return arguments
    schemas = tool.schemas_at(tool.money.currency)
    if schemas and not any(tool.validator.fits(tidy, schema) for schema in schemas):
        return arguments
    return tool.with_argument(arguments, tool.money.currency, tidy)


def money_problems(tool: Tool, raw: Json, arguments: Json) -> Iterator[Problem]:
    """`raw` is what the agent sent, before it was fitted to the schema's types."""
    if not (fields := tool.money) or not tool.amount_is_argument:
        return
    currency, problems = fields.fixed_currency, []
    if not currency and tool.takes(fields.currency):
        try:
            currency = _code(tool.argument(arguments, fields.currency))
        except ValueError:
            problems = [(f"arguments.{fields.currency}", "must be an ISO 4217 code, such as USD")]
    amount, sent = (tool.argument(each, fields.amount) for each in (arguments, raw))
    least = min((_least(schema) for schema in tool.schemas_at(fields.amount)), default=0)
    if not _is_sound(tool, amount, sent, currency) or exact(amount) < least:
        must = "must be a number or a decimal string, and not negative"
        if currency or fields.unit == "minor":
            must = fields.requirement(currency or "", least)
        yield f"arguments.{fields.amount}", must
    yield from problems


def pinned_money(tool: Tool, arguments: Json, facts: Json) -> dict[str, Any]:
    """The parts of the amount that the facts give. They join the payload that is approved."""
    if not (fields := tool.money):
        return {}
    pinned: dict[str, Any] = {}
    if not tool.amount_is_argument:
        pinned[fields.amount] = value_at(facts, fields.amount)
        try:
            exact(pinned[fields.amount])
        except ValueError:
            raise Unavailable(f"its facts lack {fields.amount} as an amount") from None
    currency = fields.fixed_currency or tool.argument(arguments, fields.currency)
    try:
        if not (fields.fixed_currency or (currency and tool.amount_is_argument)):
            stated = value_at(facts, fields.currency)
            currency = pinned[fields.currency] = _code(stated or currency)
    except ValueError:
        raise Unavailable(f"its facts lack {fields.currency} as an ISO 4217 code") from None
    if tool.amount_is_argument:
        amount = tool.argument(arguments, fields.amount)
        if pinned and amount is not None and not _is_sound(tool, amount, amount, currency):
            message = f"arguments.{fields.amount}: {fields.requirement(currency)}."
            raise Refused("invalid_arguments", message)
        return pinned
    try:
        money_of(tool, arguments, pinned)
    except ValueError as error:
        message = f"The fact {fields.amount} is {pinned[fields.amount]}, but {error}."
        raise Refused("invalid_amount", message) from None
    return pinned


def _is_sound(tool: Tool, amount: Any, sent: Any, currency: str | None) -> bool:
    assert tool.money
    fields = tool.money
    # 90.0 is most likely ninety dollars, not ninety cents.
    if fields.unit == "minor" and isinstance(sent, float) and type(amount) is int:
        return False
    try:
        # Text that was turned into a number may have lost digits on the way.
        number = exact(sent.strip() if isinstance(sent, str) else amount)
        if number != exact(amount) or number.is_signed():
            return False
        if fields.unit == "major" and not currency:
            return True
        fields.read(amount, currency or "USD")
    except ValueError:
        return False
    # Even zeros, since the provider gets them as written, and some read "1.000" as a thousand.
    decimals = len(amount.partition(".")[2]) if isinstance(amount, str) else 0
    return decimals <= fields.decimals(currency or "USD")


def _least(schema: Any) -> int:
    """Zero is an amount, unless the tool's schema starts higher."""
    return max(0, int(schema.get("minimum", 0))) if isinstance(schema, dict) else 0


def _code(value: object) -> str:
    code = str(value).strip().upper()
    exponent_of(code)
    return code
