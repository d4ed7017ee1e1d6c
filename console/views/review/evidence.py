"""What a reviewer weighs: the change, the provider's facts, and the agent's case against them."""

from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from django.db.models import Q
from django.utils import timezone

from approvals.config.active import active, version
from approvals.config.resolved import Config
from approvals.lifecycle.context import siblings_of
from approvals.lifecycle.locks import InForce
from approvals.models import Action, Event
from approvals.policy.warnings import judge_claims
from approvals.tools.definition import Tool
from approvals.tools.facts import missing_from
from approvals.values.money import Money
from approvals.values.states import WAITING, State
from console.views.review import summary
from console.views.review.balance import Ledger, availability
from console.views.review.change import Change
from console.views.review.checklist import Checklist
from console.views.review.edits import Edit, edits_up_to
from console.views.review.flags import warning_flag
from console.views.review.provider_facts import ProviderFacts
from console.views.review.values import Reader

LOOKED_UP_WITHIN = timedelta(hours=1)
MAX_LOOK_UPS = 10


def links_in(case: dict[str, Any]) -> list[dict[str, str]]:
    # In ASCII, a host cannot pass for another by borrowing letters from a second alphabet.
    return [
        link | {"host": host.encode("ascii", "backslashreplace").decode()}
        for link in case.get("evidence", [])
        for host in [urlsplit(link["url"]).hostname or ""]
    ]


@dataclass
class Evidence:
    action: Action
    # None if it has left the configuration.
    tool: Tool | None

    @cached_property
    def _staged_under(self) -> Config:
        """Values are read by this, since a later change cannot alter what one meant."""
        return version(self.action.config_id)

    @cached_property
    def reader(self) -> Reader:
        action = self.action
        return Reader.of(self._staged_under, action.tool, action.currency, action.facts)

    @cached_property
    def warnings(self) -> list[dict[str, Any]]:
        about = [warning.get("action_id") for warning in self.action.warnings]
        others = Action.objects.select_related("personal", "decided_by").in_bulk(
            filter(None, about)
        )
        return [
            {
                "flag": warning_flag(warning),
                "other": (other := others.get(warning.get("action_id"))),
                "compared": [
                    (action, summary.readable(action.case.get("summary", "")))
                    for action in (other, self.action)
                    if other and action
                ],
            }
            for warning in self.action.warnings
            if "check" not in warning
        ]

    @cached_property
    def ledger(self) -> Ledger | None:
        action, tool = self.action, self.tool
        if not (tool and action.amount and tool.hook.listing_fact in action.facts):
            return None
        balance = tool.hook.balance(action.facts)
        siblings = siblings_of(action, tool, InForce(timezone.now(), active(), frozenset()))
        return Ledger(action, balance, siblings) if balance else None

    @cached_property
    def balance(self) -> dict[str, Money] | None:
        if self.ledger:
            return self.ledger.amounts
        return availability(self.action, self.tool, active()) if self.tool else None

    @cached_property
    def are_facts_overtaken(self) -> bool:
        """Whether another write to the same record has finished since they were read."""
        action = self.action
        if action.state not in WAITING or not action.target:
            return False
        later = Action.objects.filter(state=State.SUCCEEDED, finished_at__gt=action.facts_at)
        return later.filter(connector=action.connector, target=action.target).exists()

    @cached_property
    def failed_refresh(self) -> Event | None:
        """The latest try to read the facts again, if it failed."""
        if self.action.state not in WAITING:
            return None
        failures = Event.objects.filter(action_id=self.action.pk, type="action.refresh_failed")
        return failures.filter(at__gt=self.action.facts_at).order_by("id").last()

    @cached_property
    def change(self) -> Change:
        return Change(self._staged_under.tools.get(self.action.tool), self.reader, self.action)

    @cached_property
    def edits(self) -> list[Edit]:
        return edits_up_to(self.action)

    @property
    def checklist(self) -> Checklist:
        return Checklist(self.action.checks)

    @property
    def is_wide(self) -> bool:
        """Whether the change and the facts need the full width each."""
        return self.change.is_wide or self.facts.is_wide

    @property
    def missing_facts(self) -> dict[str, str]:
        return missing_from(self.action.facts)

    @cached_property
    def facts(self) -> ProviderFacts:
        apart = (self.tool.hook.listing_fact,) if self.tool and self.ledger else ()
        return ProviderFacts(self.action, self.change, apart)

    @cached_property
    def claims(self) -> list[dict[str, str]]:
        # Our own write may have moved the facts since, which proves nothing against the agent.
        sent = self.action.is_in(State.SUBMITTED, State.SUCCEEDED)
        facts = self.action.staged_facts if sent else self.action.facts
        return [
            {
                "name": claim.name,
                "claimed": self.reader.show(claim.name, claim.claimed),
                "actual": ""
                if claim.actual is None
                else self.reader.show(claim.name, claim.actual),
                "verdict": claim.verdict,
            }
            for claim in judge_claims(self.action.case.get("claims", {}), facts)
        ]

    @cached_property
    def summary(self) -> dict[str, Any] | None:
        text = self.action.case.get("summary")
        return {"html": summary.readable(text), "is_long": summary.is_long(text)} if text else None

    @cached_property
    def links(self) -> list[dict[str, str]]:
        return links_in(self.action.case)

    @cached_property
    def _reads(self) -> list[Event]:
        """The latest first, with one more than is shown if there are more."""
        action = self.action
        while action.amends:
            action = action.amends
        named = action.public_arguments.get(self.tool.target) if self.tool else None
        about = Q(target__in={action.target, named} - {None, ""}) & ~Q(target="")
        if action.customer_id:
            about |= Q(customer=action.customer_id)
        reads = Event.objects.filter(
            about,
            type="call.read",
            agent=action.agent_id,
            at__range=(action.created_at - LOOKED_UP_WITHIN, action.created_at),
        )
        return list(reads.select_related("personal").order_by("-at", "-id")[: MAX_LOOK_UPS + 1])

    @property
    def has_more_look_ups(self) -> bool:
        return len(self._reads) > MAX_LOOK_UPS

    @cached_property
    def look_ups(self) -> list[dict[str, Any]]:
        return [
            {
                "event": event,
                "refused": event.detail.get("outcome", "ok") != "ok",
                "details": Reader.of_event(event).show("", event.personal_detail),
            }
            for event in reversed(self._reads[:MAX_LOOK_UPS])
        ]
