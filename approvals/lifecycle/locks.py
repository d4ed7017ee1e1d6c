"""Locks, always taken in this order: what is in force, key, target, budgets, action, approver.

Every change of an action shares the first. A pause, a new configuration, or a change of agent or
person takes it alone, so once that commits, nothing goes on under what was in force before.
"""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db import connection

from approvals.audit.serials import expect_events, forget_serials
from approvals.config.active import NEWEST, found_active
from approvals.config.resolved import Config
from approvals.models import Action, Pause
from approvals.models.statements import ModelQuery, Query, Soon
from approvals.models.trips import queue
from approvals.values.errors import no_such_action
from approvals.values.redaction import is_storable

_IN_FORCE = "hashtextextended('secondkey.controls', 0)"
# A process that freezes or is cut off while it holds these locks must not stop the others.
_NO_IDLING = "set_config('idle_in_transaction_session_timeout', '10s', true)"
_SHARE = f"SELECT {_NO_IDLING}, pg_advisory_xact_lock_shared({_IN_FORCE})"
_TAKE_ALONE = f"SELECT {_NO_IDLING}, pg_advisory_xact_lock({_IN_FORCE})"
_TAKE_NAMED = "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))"
# A statement of its own, so that it sees what the locks waited for.
_READ_IN_FORCE = Query(f"""
    SELECT clock_timestamp(), config.number, config.digest,
        ARRAY(SELECT scope || ':' || name FROM approvals_pause WHERE ended_at IS NULL),
        ARRAY(SELECT tool FROM approvals_drift)
    FROM (SELECT) AS always LEFT JOIN ({NEWEST}) AS config ON true
""")
_FOR_UPDATE = "FOR NO KEY UPDATE OF own"
_PARTS = ("personal", "agent")
_LOCKED_ACTION = ModelQuery(Action, f"WHERE own.id = $1 {_FOR_UPDATE}", related=_PARTS)
_LOCKED_IF_FREE = ModelQuery(Action, f"WHERE own.id = $1 {_FOR_UPDATE} SKIP LOCKED", related=_PARTS)
_LOCKED_ACTIONS = ModelQuery(
    Action, f"WHERE own.id = ANY($1) ORDER BY own.id {_FOR_UPDATE}", related=_PARTS
)


@dataclass(frozen=True)
class InForce:
    """What is in force until this transaction ends, and the database's time."""

    now: datetime
    config: Config
    pauses: frozenset[str]
    # The tools that have changed at their upstream.
    withheld: frozenset[str] = frozenset()

    def paused(self, action: Action) -> bool:
        scopes = {f"{Pause.Scope.ALL}:", f"{Pause.Scope.TOOL}:{action.tool}"}
        # An undo is a person's, and is needed most while the agent is paused.
        if not action.undo_of_id:
            scopes.add(f"{Pause.Scope.AGENT}:{action.agent_id}")
        return not self.pauses.isdisjoint(scopes)


def begin_change(*names: str) -> InForce:
    """Start a change of an action, taking the named locks too."""
    return queue_change(*names)()


def begin_change_of(action_id: str, *names: str, events: int = 1) -> tuple[InForce, Action]:
    """The same, with the action locked in the same trip. It expects to record so many events."""
    return queue_change_of(action_id, *names, events=events)()


def queue_change_of(
    action_id: str, *names: str, events: int = 1
) -> Callable[[], tuple[InForce, Action]]:
    in_force, locked = queue_change(*names), _queue_lock(action_id)
    expect_events(events)
    return lambda: (in_force(), _found(locked))


def queue_change_of_free(
    ids: Collection[str], *names: str
) -> Callable[[], tuple[InForce, dict[str, Action]]]:
    """Leaves out the actions that others have locked, so it waits for none and cannot deadlock."""
    in_force, locked = queue_change(*names), [_LOCKED_IF_FREE(each) for each in ids]
    expect_events(len(ids))
    return lambda: (in_force(), {action.id: action for each in locked for action in each.rows})


def queue_change(*names: str) -> Callable[[], InForce]:
    """For a caller that has more to queue behind these locks before it needs the answer."""
    return _enter(_SHARE, names)


def begin_exclusive_change() -> InForce:
    return _enter(_TAKE_ALONE, ())()


def take(names: Iterable[str]) -> None:
    for name in sorted(names):
        _lock(_TAKE_NAMED, name)


def key_lock(key_digest: str) -> str:
    return f"key:{key_digest}"


def target_lock(action: Action) -> str:
    """Without the connector's name, since two connectors may lead to one provider."""
    return f"target:{action.target or action.tool}"


def lock_action(action_id: str) -> Action:
    return _found(_queue_lock(action_id))


def lock_actions(ids: list[str]) -> list[Action]:
    """Locked in the order of their ids, so that two callers cannot deadlock. Newest first."""
    forget_serials()
    return sorted(_LOCKED_ACTIONS(ids).rows, key=lambda action: action.created_at, reverse=True)


def _queue_lock(action_id: str) -> Soon[Action]:
    if not is_storable(action_id):
        raise no_such_action()
    forget_serials()
    return _LOCKED_ACTION(action_id)


def _found(locked: Soon[Action]) -> Action:
    if locked.first is None:
        raise no_such_action()
    return locked.first


def _lock(sql: str, *values: str) -> None:
    forget_serials()
    queue(sql, *values)


def _enter(lock_in_force: str, names: tuple[str, ...]) -> Callable[[], InForce]:
    assert connection.in_atomic_block, "these locks last until the end of a transaction"
    _lock(lock_in_force)
    for name in names:
        take([name])
    read = _READ_IN_FORCE()

    def in_force() -> InForce:
        now, number, digest, pauses, withheld = read.rows[0]
        return InForce(now, found_active(number, digest), frozenset(pauses), frozenset(withheld))

    return in_force
