"""Who may see an action. A queue that is confined to teams is hidden from everyone else.

Every page that lists, counts or names actions goes through `visible_to` or `may_see`. While no
queue is confined, neither adds anything to a query.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db.models import Q, QuerySet

from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.config.team_tables import queue_key
from approvals.models import Action, Role, User
from approvals.models.trips import execute
from approvals.policy.seats import Seat, seats_of
from approvals.values.errors import Forbidden, no_such_action
from approvals.values.teams import in_words

# One seek in the index for each name, however many actions there are.
_QUEUES_IN_USE = """
    WITH RECURSIVE found(queue) AS (
        SELECT min(queue) FROM approvals_action WHERE queue <> ''
        UNION ALL
        SELECT (SELECT min(queue) FROM approvals_action WHERE queue <> '' AND queue > found.queue)
        FROM found WHERE found.queue IS NOT NULL
    )
    SELECT queue FROM found WHERE queue IS NOT NULL
"""


def visible_to(person: User, config: Config | None = None, *, through: str = "") -> Q:
    """The actions that a person may see. `through="action"` filters rows that point at one."""
    return outside_of(hidden_queues(person, config or active()), through)


def open_to(person: User, config: Config) -> Q:
    """The actions in the queues of which they are a member in their own right."""
    return outside_of({queue for queue in config.confined if not is_member(person, queue, config)})


def outside_of(queues: set[str], through: str = "") -> Q:
    names = spellings_of(queues)
    return ~Q(**{f"{through}__queue__in".lstrip("_"): names}) if names else Q()


def actions_for(person: User, config: Config | None = None) -> QuerySet[Action]:
    return Action.objects.filter(visible_to(person, config))


def hidden_among_warnings(
    warnings: Iterable[Mapping[str, Any]], viewer: User, config: Config
) -> set[str]:
    """The ids of actions that these warnings tell of, and that the viewer may not see."""
    ids = {warning.get("action_id") for warning in warnings} - {None}
    if not ids or not (visible := visible_to(viewer, config)):
        return set()
    return set(Action.objects.filter(~visible, id__in=ids).values_list("id", flat=True))


def warning_text(warning: Mapping[str, Any], hidden: Collection[str]) -> str:
    """`hidden` is what `hidden_among_warnings` gave."""
    if warning.get("action_id") in hidden:
        return "A warning is about an action in another team's queue."
    return str(warning["message"])


def may_see(person: User, queue: str, config: Config | None = None) -> bool:
    """Whether they may see the actions that have this as their `queue`."""
    return not queue or queue_key(queue) not in hidden_queues(person, config or active())


def require_access(person: User, action: Action, config: Config | None = None) -> Seat:
    """Before a person does anything to an action. One that is hidden is, to them, not there."""
    if not action.queue:
        return Seat(person)
    if seat := seat_in(person, action.queue, config := config or active()):
        return seat
    if not may_see(person, action.queue, config):
        raise no_such_action()
    raise outside_queue(action.queue, config)


def outside_queue(queue: str, config: Config) -> Forbidden:
    teams = in_words(config.teams_of(queue), "or")
    return Forbidden("outside_queue", f"Only someone in {teams} can work in the queue {queue}.")


def may_work_on(person: User, queue: str, config: Config) -> bool:
    """Compliance sees every queue, but that lets nobody decide in one."""
    return seat_in(person, queue, config) is not None


def seat_in(person: User, queue: str, config: Config) -> Seat | None:
    if is_member(person, queue, config):
        return Seat(person)
    return next((seat for seat in seats_of(person) if is_member(seat.holder, queue, config)), None)


def is_member(person: User, queue: str, config: Config) -> bool:
    """In their own right. Everyone is a member of a queue that is not confined."""
    teams = config.teams_of(queue)
    return not teams or not set(teams).isdisjoint(person.teams)


def hidden_queues(person: User, config: Config) -> set[str]:
    """By their `queue_key`."""
    if person.has_role(Role.COMPLIANCE):
        return set()
    closed = {queue for queue in config.confined if not is_member(person, queue, config)}
    for seat in seats_of(person) if closed else ():
        closed = {queue for queue in closed if not is_member(seat.holder, queue, config)}
    return closed


def spellings_of(keys: set[str]) -> list[str]:
    """As actions hold them: each keeps its queue's name as its rule wrote it at the time."""
    return [name for (name,) in execute(_QUEUES_IN_USE) if queue_key(name) in keys] if keys else []
