"""Locks, always taken in this order: what is in force, key, target, budgets, action, approver.

Every change of an action shares the first. A pause, a new configuration, or a change of agent or
person takes it alone, so once that commits, nothing goes on under what was in force before.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from django.db import connection
from django.db.models import QuerySet

from approvals.config.active import NEWEST, parsed
from approvals.config.resolved import Config
from approvals.models import Action, Pause
from approvals.models.statements import Given, Prebuilt, one_of
from approvals.values.errors import NotFound
from approvals.values.redaction import is_storable

_IN_FORCE = "hashtextextended('secondkey.controls', 0)"
# A process that freezes or is cut off while it holds these locks must not stop the others.
_NO_IDLING = "SET LOCAL idle_in_transaction_session_timeout = '10s';"
_NAMED = "SELECT pg_advisory_xact_lock(hashtextextended(%s, 0));"
_READ_IN_FORCE = f"""
    SELECT clock_timestamp(), config.number, config.digest,
        ARRAY(SELECT scope || ':' || name FROM approvals_pause WHERE ended_at IS NULL),
        ARRAY(SELECT tool FROM approvals_drift)
    FROM (SELECT) AS always LEFT JOIN ({NEWEST}) AS config ON true
"""


def _to_lock() -> QuerySet[Action]:
    return Action.objects.select_for_update(of=["self"], no_key=True).select_related(
        "personal", "agent"
    )


_LOCKED_ACTION = Prebuilt(lambda: _to_lock().filter(id=Given("id")))
_LOCKED_ACTIONS = Prebuilt(lambda: _to_lock().filter(one_of("id", "ids")).order_by("id"))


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
    return _enter(f"SELECT pg_advisory_xact_lock_shared({_IN_FORCE});", names)


def begin_exclusive_change() -> InForce:
    return _enter(f"SELECT pg_advisory_xact_lock({_IN_FORCE});", ())


def take(names: Iterable[str]) -> None:
    if ordered := sorted(names):
        with connection.cursor() as cursor:
            cursor.execute(_NAMED * len(ordered), ordered)


def key_lock(key_digest: str) -> str:
    return f"key:{key_digest}"


def target_lock(action: Action) -> str:
    """Without the connector's name, since two connectors may lead to one provider."""
    return f"target:{action.target or action.tool}"


def lock_action(action_id: str) -> Action:
    action = _LOCKED_ACTION.first(id=action_id) if is_storable(action_id) else None
    if action is None:
        raise no_such_action()
    return action


def lock_actions(ids: list[str]) -> list[Action]:
    """Locked in the order of their ids, so that two callers cannot deadlock. Newest first."""
    return sorted(_LOCKED_ACTIONS(ids=ids), key=lambda action: action.created_at, reverse=True)


def no_such_action() -> NotFound:
    return NotFound("not_found", "There is no such action. Check its id.")


def _enter(lock_in_force: str, names: tuple[str, ...]) -> InForce:
    assert connection.in_atomic_block, "these locks last until the end of a transaction"
    with connection.cursor() as cursor:
        # One round trip, but separate statements, so the read sees what the locks waited for.
        cursor.execute(_NO_IDLING + lock_in_force + _NAMED * len(names) + _READ_IN_FORCE, names)
        while cursor.nextset():
            pass
        now, number, digest, pauses, withheld = cursor.fetchone()
    return InForce(now, parsed(number, digest), frozenset(pauses), frozenset(withheld))
