"""From an empty install to a first approved action. Each step is read from the database."""

import json
from secrets import token_hex

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from approvals.config.active import active
from approvals.models import Action, Agent, Approval, Role, User
from approvals.models.people import DECIDING_ROLES
from approvals.policy.authority import who_can
from approvals.policy.visibility import actions_for
from approvals.tools.writes import WRITES
from approvals.values.states import Effect, State
from console.access import person, roles
from console.views.manage.access_wording import is_only_admin
from console.views.manage.health import secret_problems


@roles(Role.ADMIN)
@require_safe
def guide(request: HttpRequest) -> HttpResponse:
    config, admin = active(), person(request)
    writes = [tool for tool in config.tools.values() if tool.is_write]
    writes.sort(key=lambda tool: (not tool.example, tool.effect != Effect.IRREVERSIBLE))
    problems = [text for each in config.connectors.values() for text in secret_problems(each)]
    deciders = User.objects.filter(is_active=True, roles__overlap=list(DECIDING_ROLES))
    agent = Agent.objects.filter(revoked_at=None, grants__overlap=[tool.name for tool in writes])
    pending = actions_for(admin, config).filter(state=State.PENDING)
    waiting = pending.order_by("created_at", "id").first()
    approved = Approval.objects.filter(action__run_after__isnull=False).exists()
    tried = Action.objects.exists()
    done = {
        "configured": bool(writes) and not problems,
        "staffed": deciders.exclude(pk=admin.pk).exists() or approved,
        "agent": agent.exists(),
        "staged": bool(waiting) or approved,
        "approved": approved,
    }
    tool = (writes or WRITES)[0]
    arguments = tool.example or {name: name.upper() for name in tool.arguments.get("required", [])}
    body = {
        "tool": tool.name,
        "arguments": arguments,
        "case": {"summary": "A first test of Secondkey."},
    }
    context = {
        "done": done,
        "steps_done": sum(done.values()),
        "current": next((step for step in done if not done[step]), None),
        "problems": problems,
        "only_admin": is_only_admin(admin),
        "waiting": waiting,
        "approvers": who_can(waiting, config) if waiting else [],
        # The same key would only give back an earlier try, such as one that was rejected.
        "idempotency_key": f"first-action-{token_hex(4)}" if tried else "first-action",
        "tried": tried,
        "public_url": settings.PUBLIC_URL,
        "body": json.dumps(body, indent=2).replace("'", "\\u0027"),
    }
    return render(request, "manage/start.html", context)
