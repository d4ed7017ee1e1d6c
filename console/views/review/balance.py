"""What a target has to give: before this write, and after it."""

from dataclasses import dataclass
from functools import cached_property

from django.utils import timezone

from approvals.config.resolved import Config
from approvals.lifecycle.holders import holders_beside
from approvals.models import Action
from approvals.policy.available import available_by, held_by
from approvals.tools.definition import Tool
from approvals.tools.hooks import Balance
from approvals.values.errors import Invalid
from approvals.values.money import Money
from approvals.values.states import UNSENT, State


def availability(action: Action, tool: Tool, config: Config) -> dict[str, Money] | None:
    """By the tool's `available`, less what we have paid that its facts cannot show."""
    if not (tool.money and tool.money.available and action.money and action.state in UNSENT):
        return None
    try:
        figure = available_by(action, tool, action.facts, timezone.now())
    except Invalid:
        return None
    holders = holders_beside(action, tool, config, action.facts_at)
    left = figure - held_by(other for other in holders if not other.is_open)
    amounts = {
        "left": left,
        "left_after": left - action.money.amount,
        "also_open": held_by(other for other in holders if other.is_open),
    }
    return {name: Money.of(amount, action.currency) for name, amount in amounts.items()}


@dataclass
class Ledger:
    """The writes that the provider listed, and those of ours that it had not yet."""

    action: Action
    balance: Balance
    siblings: list[Action]

    @cached_property
    def _unlisted(self) -> list[Action]:
        ids = {write.action_id for write in self.balance.taken}
        references = {write.reference for write in self.balance.taken if write.reference}
        return [s for s in self.siblings if s.id not in ids and s.reference not in references]

    @cached_property
    def paid_since(self) -> list[Action]:
        """What we paid after the facts were read, and before this one had its turn."""
        turn = self.action.first_sent_at or self.action.finished_at or timezone.now()
        paid = [other for other in self._unlisted if other.state == State.SUCCEEDED]
        return [other for other in paid if other.finished_at and other.finished_at <= turn]

    @cached_property
    def amounts(self) -> dict[str, Money]:
        action, total, this = self.action, self.balance.total, self.action.amount or 0
        before = sum(other.amount or 0 for other in self.paid_since) + sum(
            write.amount
            for write in self.balance.taken
            if write.action_id != action.id and write.reference != action.reference
        )
        held = sum(other.amount or 0 for other in self._unlisted if other.is_open)
        amounts = {
            "total": total,
            "taken": before,
            "taken_after": before + this,
            "left": total - before,
            "left_after": total - before - this,
            "also_open": held if action.is_open else 0,
        }
        return {name: Money.of(amount, action.currency) for name, amount in amounts.items()}

    @property
    def before_share(self) -> str:
        return self._share(self.amounts["taken"].amount)

    @property
    def this_share(self) -> str:
        return self._share(self.action.amount or 0)

    def _share(self, amount: int) -> str:
        return f"{100 * amount / (self.balance.total or 1):.2f}%"
