"""A person's access, and a request to change it, in words."""

from dataclasses import dataclass
from typing import Any

from approvals.access import second_admin
from approvals.access.limits import in_words
from approvals.access.widening import Standing, as_person
from approvals.config.resolved import Config
from approvals.models import User
from approvals.models.signin import AccessRequest
from approvals.policy.authority import limits_of
from approvals.values.errors import Refusal


@dataclass(frozen=True)
class Waiting:
    request: AccessRequest
    # (what, before, after). Rows that stay the same are kept: the second admin sees the whole.
    rows: list[tuple[str, str, str]]
    obstacle: Refusal | None
    can_be_agreed: bool


def waiting_requests(admin: User, config: Config, **about: Any) -> list[Waiting]:
    requests = AccessRequest.objects.waiting().filter(**about).order_by("asked_at")
    admins = [admin, *second_admin.other_admins(admin)]
    return [
        Waiting(
            request,
            _rows(request, config),
            second_admin.why_not(request, admin),
            any(not second_admin.why_not(request, each) for each in admins),
        )
        for request in requests.select_related("person", "asked_by", "new_owner")
    ]


def limits_in_words(person: User, config: Config) -> dict[str, str]:
    """Of a person who does not decide, only their own limits, which apply if they ever do."""
    limits = limits_of(person, config)
    return {
        kind: in_words(getattr(limits, kind)) if person.decides or kind in person.limits else ""
        for kind in ("per_action", "per_day")
    }


def is_only_admin(admin: User) -> bool:
    return not second_admin.other_admins(admin).exists()


def _rows(request: AccessRequest, config: Config) -> list[tuple[str, str, str]]:
    if request.agent_id:
        new_owner = request.new_owner.username if request.new_owner else "nobody"
        return [(f"Owner of {request.agent_id}", request.person.username, new_owner)]
    before, after = _in_words(request.before, config), _in_words(request.after, config)
    return [(what, before[what], after[what]) for what in before if before[what] or after[what]]


def _in_words(standing: Standing, config: Config) -> dict[str, str]:
    person = as_person(standing)
    limits = {
        kind: f"{words} ({'own' if kind in person.limits else 'by role'})" if words else ""
        for kind, words in limits_in_words(person, config).items()
    }
    return {
        "Account": "active" if standing["active"] else "deactivated",
        "Roles": ", ".join(person.roles),
        "Teams": ", ".join(person.teams),
        "In one action": limits["per_action"],
        "In 24 hours": limits["per_day"],
    }
