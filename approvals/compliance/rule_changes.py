"""From the log alone: who changed the configuration, and whether the console had two admins."""

from datetime import datetime
from typing import NamedTuple

from approvals.audit.wording import describe
from approvals.compliance.past_authority import AccessHistory
from approvals.models import Event, Role

_STEPS = ("proposed", "agreed", "declined", "withdrawn", "overtaken", "change_refused", "applied")


class RuleChange(NamedTuple):
    at: datetime
    event_id: int
    sentence: str
    # Empty if all was in order.
    fault: str


def rule_changes(since: datetime, before: datetime, history: AccessHistory) -> list[RuleChange]:
    types = [f"config.{step}" for step in _STEPS]
    events = Event.objects.filter(type__in=types, at__gte=since, at__lt=before).order_by("id")
    # Each can hold a whole file.
    return [
        RuleChange(event.at, event.id, describe(event), _fault(event, history))
        for event in events.iterator(chunk_size=20)
    ]


def _fault(applied: Event, history: AccessHistory) -> str:
    if applied.type != "config.applied" or applied.actor_kind != "person":
        return ""
    version = f"Version {applied.detail['version']}"
    earlier = Event.objects.filter(id__lt=applied.id).order_by("-id")
    agreed = earlier.filter(type__in=("config.agreed", "config.applied")).first()
    if not agreed or agreed.type != "config.agreed" or agreed.actor != applied.actor:
        return f"{version} was applied by {applied.actor} with no proposal."
    proposals = earlier.filter(type="config.proposed").iterator(chunk_size=5)
    proposed = next(
        (it for it in proposals if it.detail["proposal"] == agreed.detail["proposal"]), None
    )
    if not proposed or not _is_what_was_proposed(applied, agreed, proposed):
        return f"{version} is not what was proposed and agreed."
    if proposed.actor == agreed.actor:
        return f"{version} was both proposed and agreed by {agreed.actor}."
    for step in (proposed, agreed):
        person = history.person(step.actor, step.id)
        if not (person and person.active and Role.ADMIN in person.roles):
            return f"{version} had a part by {step.actor}, who was no admin at the time."
    return ""


def _is_what_was_proposed(applied: Event, agreed: Event, proposed: Event) -> bool:
    return bool(
        proposed.detail["digest"] == agreed.detail["digest"]
        and proposed.detail["source"] == applied.detail["source"]
        and proposed.detail["base"] + 1 == applied.detail["version"]
    )
