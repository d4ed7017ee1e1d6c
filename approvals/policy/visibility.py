"""Who may see an action. A queue that is confined to teams is hidden from everyone else.

Every page that lists, counts or names actions goes through `visible_to` or `may_see`. While no
queue is confined, neither adds anything to a query.
"""

from collections.abc import Iterable

from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.config.active import active
from approvals.config.resolved import Config
from approvals.config.team_tables import queue_key
from approvals.models import Action, Role, User
from approvals.models.cover import Cover, running_at
from approvals.models.statements import execute
from approvals.values.errors import Forbidden, NotFound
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
    hidden = spellings_of(hidden_queues(person, config or active()))
    return ~Q(**{f"{through}__queue__in".lstrip("_"): hidden}) if hidden else Q()


def actions_for(person: User, config: Config | None = None) -> QuerySet[Action]:
    return Action.objects.filter(visible_to(person, config))


def may_see(person: User, queue: str, config: Config | None = None) -> bool:
    """Whether they may see the actions that have this as their `queue`."""
    return not queue or queue_key(queue) not in hidden_queues(person, config or active())


def require_access(person: User, action: Action, config: Config | None = None) -> None:
    """Before a person does anything to an action. One that is hidden is, to them, not there."""
    if not action.queue or may_work_on(person, action.queue, config := config or active()):
        return
    if not may_see(person, action.queue, config):
        raise NotFound("not_found", "There is no such action. Check its id.")
    raise outside_queue(action.queue, config)


def outside_queue(queue: str, config: Config) -> Forbidden:
    teams = in_words(config.teams_of(queue), "or")
    return Forbidden("outside_queue", f"Only someone in {teams} can work in the queue {queue}.")


def may_work_on(person: User, queue: str, config: Config) -> bool:
    """Compliance sees every queue, but that lets nobody decide in one."""
    if is_member(person, queue, config):
        return True
    return any(is_member(absent, queue, config) for absent in covered_by([person])[person.pk])


def is_member(person: User, queue: str, config: Config) -> bool:
    """In their own right. Everyone is a member of a queue that is not confined."""
    teams = config.teams_of(queue)
    return not teams or not set(teams).isdisjoint(person.teams)


def hidden_queues(person: User, config: Config) -> set[str]:
    """By their `queue_key`."""
    if person.has_role(Role.COMPLIANCE):
        return set()
    closed = {queue for queue in config.confined if not is_member(person, queue, config)}
    for absent in covered_by([person])[person.pk] if closed else ():
        closed = {queue for queue in closed if not is_member(absent, queue, config)}
    return closed


def spellings_of(keys: set[str]) -> list[str]:
    """As actions hold them: each keeps its queue's name as its rule wrote it at the time."""
    return [name for (name,) in execute(_QUEUES_IN_USE) if queue_key(name) in keys] if keys else []


def covered_by(people: Iterable[User]) -> dict[int, list[User]]:
    """For each, whom they stand in for now. Cover is never passed on, so this is one step."""
    now, covered, deputies = timezone.now(), dict[int, list[User]](), []
    for person in people:
        covered[person.pk] = []
        if person.decides and person.deputy_until and person.deputy_until > now:
            deputies.append(person)
    if not deputies:
        return covered
    covers = Cover.objects.filter(running_at(now), deputy__in=deputies)
    for cover in covers.select_related("absent").order_by("id"):
        if cover.absent.decides:
            covered[cover.deputy_id].append(cover.absent)
    return covered
