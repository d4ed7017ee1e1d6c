"""Read from the database all that a verdict needs beside the action itself."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from approvals.config.active import applied_at, version
from approvals.config.resolved import Config
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.predecessors import predecessor_of
from approvals.lifecycle.relatives import relatives_of
from approvals.lifecycle.verdict import Context, Verdict, judge
from approvals.models import Action, Approval
from approvals.models.statements import ModelQuery, Query, Soon
from approvals.policy.authority import Panel
from approvals.policy.seats import Seat
from approvals.policy.thread_order import ahead_of
from approvals.policy.withholding import withheld_among
from approvals.tools.definition import Tool
from approvals.values.states import HOLDING

# Beyond the connector's timeout, for committing the mark of sending just before the call.
SEND_MARGIN = timedelta(seconds=2)

_SIBLING_COLUMNS = (
    *("state", "fingerprint", "amount", "currency", "exponent", "customer"),
    *("reference", "created_at", "first_sent_at", "finished_at", "decided_at", "connector"),
)
_RECENT = timedelta(days=90)
_ALWAYS = timedelta(days=365_000)

# An expression has no index, so PostgreSQL has to use the target's, which is far narrower.
_OTHERS = """
    WHERE id <> $1 AND target = $2 AND tool || '' = $3
        AND (finished_at IS NULL OR finished_at > statement_timestamp() - $4::interval)
"""
_ON_THE_TARGET = ModelQuery(Action, f"{_OTHERS} ORDER BY created_at", only=_SIBLING_COLUMNS)
_SAME_REQUEST = ModelQuery(
    Action, f"{_OTHERS} AND fingerprint = $5 ORDER BY created_at", only=_SIBLING_COLUMNS
)
# Filtered by nothing else, so that the customer's index is the only good plan.
_FOR_THE_CUSTOMER = Query("""
    SELECT tool, state, count(*) FROM approvals_action
    WHERE customer_id = $1 AND created_at > statement_timestamp() - $2::interval
    GROUP BY tool, state
""")
_STOPPED = Query("SELECT id FROM approvals_batch WHERE id = $1 AND stopped_at IS NOT NULL")


def verdict_now(action: Action, config: Config) -> Verdict:
    """For pages: it takes no lock, and knows of no pause."""
    withheld = withheld_among(filter(None, [config.tools.get(action.tool)]))
    in_force = InForce(timezone.now(), config, frozenset(), frozenset(withheld))
    return judge(action, context_of(action, in_force))


def ask_for_context(action: Action, config: Config) -> None:
    """Queue what `context_of` will read, so that it shares the next round trip.

    Both may be guesses: what they have wrong is read again.
    """
    tool = config.tools.get(action.tool)
    _panel(action, config)
    _stopped_batch(action)
    if tool:
        _customer_history(action, tool)
        _others(action, tool)


def context_of(action: Action, in_force: InForce) -> Context:
    config, now, is_draft = in_force.config, in_force.now, action._state.adding
    tool = config.tools.get(action.tool)
    # These are asked for first and read later, so that they share the siblings' round trip.
    panel, stopped = _panel(action, config), _stopped_batch(action)
    history = _customer_history(action, tool) if tool else None
    siblings = siblings_of(action, tool, in_force) if tool else []
    return Context(
        config=config,
        now=now,
        paused=in_force.paused(action),
        siblings=siblings,
        relatives=_relatives(action, siblings, tool, in_force) if tool else [],
        approvals=_approvals(action, panel) if panel else [],
        customer_history=_writes_like(action, history) if history else 0,
        inside_window=inside_window(action, config, now),
        withheld=action.tool in in_force.withheld,
        redefined_at=redefined_at(action, tool) if tool and not is_draft else None,
        predecessor=predecessor_of(action),
        ahead=ahead_of(action),
        batch_is_stopped=bool(stopped and stopped.rows),
    )


def siblings_of(action: Action, tool: Tool, in_force: InForce) -> list[Action]:
    """The other actions of this tool that bear on it, oldest first."""
    others = _others(action, tool).rows
    return at_one_provider(others, tool, action.connector, action.customer_id, in_force.config)


def _others(action: Action, tool: Tool) -> Soon[Action]:
    # Money that was taken from a target counts against it for good.
    values = (action.id, action.target, action.tool, _ALWAYS if tool.hook.reserves else _RECENT)
    if action.money and action.target:
        return _ON_THE_TARGET.once(*values)
    return _SAME_REQUEST.once(*values, action.fingerprint)


def _relatives(
    action: Action, siblings: list[Action], tool: Tool, in_force: InForce
) -> list[Action]:
    return relatives_of(action, siblings, lambda earlier: siblings_of(earlier, tool, in_force))


def at_one_provider(
    actions: Iterable[Action], tool: Tool, connector: str, customer: str | None, config: Config
) -> list[Action]:
    """A connector that is gone may only have been renamed, so the same customer's still count."""
    return [
        action
        for action in actions
        if config.same_provider(action.connector, connector)
        or (action.connector not in tool.routes.values() and action.customer_id == customer)
    ]


def inside_window(action: Action, config: Config, now: datetime) -> bool:
    """Whether the provider will still know this action's key when a resend reaches it."""
    if not action.first_sent_at or not (window := _resend_window(action, config)):
        return False
    # A window that was declared after the action says nothing of the keys from before.
    earlier = _resend_window(action, then := version(action.config_id)) or timedelta()
    # Nor would it know a key that now goes to another path, or under another name.
    if _binding(action, then) != _binding(action, config):
        return False
    arrives_by = now + SEND_MARGIN + config.connectors[action.connector].timeout
    return arrives_by < action.first_sent_at + min(window, earlier)


def _resend_window(action: Action, config: Config) -> timedelta | None:
    settings, tool = config.connectors.get(action.connector), config.tools.get(action.tool)
    return settings.resend_window_for(tool.operation if tool else None) if settings else None


def _binding(action: Action, config: Config) -> object:
    tool = config.tools.get(action.tool)
    return tool.operation.binding if tool and tool.operation else None


def redefined_at(action: Action, tool: Tool) -> datetime | None:
    """When another definition of its tool was accepted, if that was after it was staged."""
    return applied_at(tool.pinned_in) if tool.pinned_in > action.config_id else None


def _approvals(action: Action, panel: Panel) -> list[tuple[Approval, str | None]]:
    given = panel.approvals_of(action)
    refusals = [panel.unfit(Seat.of(a), action) or panel.past_limits(a, action) for a in given]
    return [
        (a, refusal.code if refusal else None) for a, refusal in zip(given, refusals, strict=True)
    ]


def _panel(action: Action, config: Config) -> Panel | None:
    is_reviewed = action.approvals_needed and not action._state.adding
    return Panel([], [action], config).ask_ahead() if is_reviewed else None


def _stopped_batch(action: Action) -> Soon[Any] | None:
    return _STOPPED.once(action.batch_id) if action.batch_id else None


def _customer_history(action: Action, tool: Tool) -> Soon[Any] | None:
    days = tool.hook.history_days
    if not days or not action.customer_id or not action._state.adding:
        return None
    return _FOR_THE_CUSTOMER.once(action.customer_id, timedelta(days=days))


def _writes_like(action: Action, history: Soon[Any]) -> int:
    return sum(n for tool, state, n in history.rows if tool == action.tool and state in HOLDING)
