from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from approvals.config.delivery_tables import NotificationSettings, WebhookSettings
from approvals.config.tables import Budget, DecidingRole, RateLimits, Retention, RoleLimits, Rule
from approvals.config.team_tables import queue_key
from approvals.connectors.settings import ByHand, ConnectorSettings
from approvals.tools.definition import Tool

__all__ = ["Budget", "Config", "Rule"]


@dataclass(frozen=True, eq=False)
class Config:
    """A checked configuration. Amounts are in minor units. The empty one allows nothing."""

    # Its version in the database; 0 if it has not been applied.
    number: int = 0
    connectors: Mapping[str, ConnectorSettings] = field(default_factory=dict)
    tools: Mapping[str, Tool] = field(default_factory=dict)
    rules: Sequence[Rule] = ()
    # The teams of each confined queue, by its `queue_key`.
    confined: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    budgets: Sequence[Budget] = ()
    approver_limits: Mapping[DecidingRole, RoleLimits] = field(default_factory=dict)
    limits: RateLimits = field(default_factory=RateLimits)
    retention: Retention = field(default_factory=Retention)
    webhooks: Mapping[str, WebhookSettings] = field(default_factory=dict)
    notifications: Mapping[str, NotificationSettings] = field(default_factory=dict)

    def same_provider(self, one: str, other: str) -> bool:
        """Whether two connectors' names lead to the same records."""
        a, b = self.connectors.get(one), self.connectors.get(other)
        return one == other or bool(a and b and a.address and a.address == b.address)

    @cached_property
    def by_hand(self) -> dict[str, ByHand]:
        """The connectors whose writes people carry out."""
        return {name: one.by_hand for name, one in self.connectors.items() if one.by_hand}

    def teams_of(self, queue: str) -> tuple[str, ...]:
        """The teams that a queue is confined to. With none, it is open to everyone."""
        return self.confined.get(queue_key(queue), ())

    @cached_property
    def teams(self) -> set[str]:
        """Those that a rule or a queue names."""
        return {team for rule in self.rules for team in rule.teams}.union(*self.confined.values())

    @property
    def queues(self) -> list[str]:
        return list(dict.fromkeys(rule.queue for rule in self.rules if rule.queue))
