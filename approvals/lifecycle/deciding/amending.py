"""A reviewer lowers an amount, which any tool with an amount among its arguments allows."""

from functools import partial

from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.lifecycle.deciding.replacing import Amendment, replace_action
from approvals.lifecycle.refusals import refusable, typed_text
from approvals.models import Action, User
from approvals.tools.arguments import normalise
from approvals.tools.definition import Tool
from approvals.values.errors import Conflict, Invalid
from approvals.values.money import Money


def read_back(action: Action, typed: str) -> Money:
    """What the typed amount will be taken to mean. Show it before calling `amend`."""
    current = _amount(action)
    try:
        money = Money.parse(typed[:100], current.currency)
    except ValueError as error:
        raise Invalid("invalid_amount", f"{error}.") from None
    _require_lower(money.amount, current)
    return money


def amend(action_id: str, *, by: User, digest: str, amount: int, reason: str = "") -> Action:
    with refusable("amend", action_id, by):
        reason, lowered = typed_text(reason, "reason"), partial(_lowered, amount)
        return replace_action(action_id, by=by, digest=digest, reason=reason, amendment_of=lowered)


def can_amend(action: Action, config: Config | None = None) -> bool:
    return _has_amount_to_lower(action, (config or active()).tools.get(action.tool))


def _has_amount_to_lower(action: Action, tool: Tool | None) -> bool:
    return bool(tool and tool.amount_is_argument and action.money and not action.undo_of_id)


def _lowered(amount: int, original: Action, tool: Tool) -> Amendment:
    if not tool.money or not _has_amount_to_lower(original, tool):
        raise _no_amount()
    _require_lower(amount, _amount(original))
    path, given = tool.money.amount, original.arguments
    lower = tool.money.write(Money.of(amount, original.currency), like=tool.argument(given, path))
    return Amendment(normalise(tool, tool.with_argument(given, path, lower)))


def _amount(action: Action) -> Money:
    if action.money is None:
        raise _no_amount()
    return action.money


def _no_amount() -> Conflict:
    return Conflict("not_amendable", "This action has no amount that can be changed.")


def _require_lower(amount: int, current: Money) -> None:
    if not 0 < amount < current.amount:
        raise Invalid(
            "invalid_amount",
            f"The new amount must be more than zero and less than {current}. "
            "For more, reject it and let the agent ask again.",
        )
