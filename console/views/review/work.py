"""An action that a person carries out by hand: what its page shows, and its form."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from django.http import HttpRequest

from approvals.config.active import version
from approvals.config.resolved import Config
from approvals.lifecycle.context import verdict_now
from approvals.lifecycle.sending import handwork
from approvals.models import Action, Attempt, User
from approvals.policy.takers import why_not_take
from approvals.tools.definition import Tool
from approvals.values.errors import Invalid
from approvals.values.states import State
from console.access import person
from console.text import words


class Value(NamedTuple):
    label: str
    # Exactly as it is to be entered.
    text: str


def submit(request: HttpRequest, action_id: str) -> Action:
    by, form = person(request), request.POST
    match form.getlist("work"):
        case ["take"]:
            return handwork.take(action_id, by=by)
        case ["done"]:
            return handwork.record_done(action_id, by=by, reference=form.get("reference", ""))
        case ["failed"]:
            return handwork.record_failed(action_id, by=by, reason=form.get("reason", ""))
        case ["return"]:
            return handwork.hand_back(action_id, by=by)
    raise Invalid("no_work", "Nothing was recorded. Choose take, done, failed or return.")


@dataclass
class Work:
    action: Action
    viewer: User
    config: Config

    most_reference = handwork.MAX_REFERENCE_LENGTH
    most_reason = handwork.MAX_REASON_LENGTH

    @property
    def is_offered(self) -> bool:
        return self.action.state == State.APPROVED and self.action.connector in self.config.by_hand

    @cached_property
    def taking(self) -> Attempt | None:
        was_by_hand = self.action.connector in version(self.action.config_id).by_hand
        is_by_hand = self.action.connector in self.config.by_hand
        return handwork.taking_of(self.action) if was_by_hand or is_by_hand else None

    @property
    def is_under_way(self) -> bool:
        return self.action.state == State.EXECUTING and bool(self.taking)

    @property
    def is_mine(self) -> bool:
        return bool(self.taking and self.taking.person_id == self.viewer.pk and self.viewer.decides)

    @property
    def is_mine_to_do(self) -> bool:
        return self.is_mine and self.is_under_way

    @property
    def is_mine_to_record(self) -> bool:
        return self.is_mine and self.action.is_in(State.EXECUTING, State.UNKNOWN)

    @property
    def is_mine_to_correct(self) -> bool:
        """A senior settled it as not done, which only its taker can know to be wrong."""
        return self.is_mine and (self.action.error or {}).get("code") == "settled"

    @property
    def has_nothing_to_ask(self) -> bool:
        return bool(self.taking) and not (self.tool.done_when and self.action.is_in_doubt)

    @cached_property
    def why_not_take(self) -> str:
        if refusal := why_not_take(self.viewer, self.action, self.config):
            return refusal.message
        if self.action.paused_at:
            return "Writes are paused. It can be taken once they resume."
        obstacle = verdict_now(self.action, self.config).obstacle
        return f"It cannot be taken now. {obstacle.message}" if obstacle else ""

    @property
    def tool(self) -> Tool:
        """As it was at staging, so that nobody can reword what was approved."""
        return version(self.action.config_id).tools[self.action.tool]

    @property
    def values(self) -> list[Value]:
        action, tool = self.action, self.tool
        money_paths = tool.money.paths if tool.money else ()
        declared = [
            name for name in tool.arguments.get("properties", {}) if name in action.arguments
        ]
        given = dict.fromkeys(declared) | action.arguments | action.pinned
        values = [
            Value(tool.labels.get(path) or words(path.replace(".", " ")), text)
            for path, text in _leaves(given)
            if path not in money_paths
        ]
        if money := action.money:
            # In major units, which is what a bank's form takes.
            values[:0] = [Value("Amount", f"{money.major:f}"), Value("Currency", money.currency)]
        return [*values, Value("Our reference", action.id)]


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else enumerate(value, 1)
        for name, item in items:
            yield from _leaves(item, f"{path}.{name}" if path else str(name))
    elif isinstance(value, bool):
        yield path, "Yes" if value else "No"
    elif value not in (None, ""):
        yield path, str(value)
