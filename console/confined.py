"""An action in a confined queue is, to everyone outside it, not there at any address."""

from collections.abc import Callable
from typing import Any

from django.http import Http404, HttpRequest
from django.utils.deprecation import MiddlewareMixin

from approvals.audit.record import record
from approvals.models import Action, User
from approvals.policy.visibility import may_see
from approvals.values.redaction import is_storable
from console.access import AGENT_PATHS, is_background


class ConfinedQueueMiddleware(MiddlewareMixin):
    """It goes by the address, so that a new page under an action cannot forget to ask."""

    def process_view(
        self, request: HttpRequest, _view: Callable[..., Any], _arguments: Any, named: Any
    ) -> None:
        id = named.get("action_id", "")
        if not id or not is_storable(id) or request.path_info.startswith(AGENT_PATHS):
            return
        if not isinstance(viewer := request.user, User):
            return
        for action in Action.objects.filter(pk=id).exclude(queue=""):
            if not may_see(viewer, action.queue):
                if not is_background(request):
                    record("queue.access_refused", actor=viewer.actor, action=action)
                raise Http404
