"""Who is in which team, what each team is needed for, and who is away."""

from dataclasses import dataclass

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from approvals.access import cover
from approvals.config.active import active
from approvals.config.team_tables import queue_key
from approvals.models import Role, User
from approvals.policy.visibility import hidden_queues
from console.access import EVERY_ROLE, person, roles


@dataclass(frozen=True)
class Team:
    name: str
    members: list[User]
    rules: list[str]
    # Those that are confined to it, and that the viewer may see.
    queues: list[str]
    is_needed: bool

    @property
    def lacks_an_approver(self) -> bool:
        return self.is_needed and not any(member.decides for member in self.members)


@roles(*EVERY_ROLE)
@require_safe
def teams(request: HttpRequest) -> HttpResponse:
    viewer, config = person(request), active()
    people = list(User.objects.filter(is_active=True, teams__len__gt=0).order_by("username"))
    hidden = hidden_queues(viewer, config)
    spelt = {queue_key(name): name for name in config.queues}
    names = config.teams | {team for one in people for team in one.teams}
    shown = [
        Team(
            name,
            members=[one for one in people if name in one.teams],
            rules=[rule.name for rule in config.rules if name in rule.teams],
            queues=[
                spelt.get(key, key)
                for key, its_teams in config.confined.items()
                if name in its_teams and key not in hidden
            ],
            is_needed=name in config.teams,
        )
        for name in sorted(names)
    ]
    context = {
        "teams": shown,
        "covers": cover.not_over(),
        "now": timezone.now(),
        "is_admin": viewer.has_role(Role.ADMIN),
    }
    return render(request, "controls/teams.html", context)
