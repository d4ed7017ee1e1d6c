"""Read from the database all that a verdict needs beside the action itself."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from django.db.models import Count, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat
from django.utils import timezone

from approvals.config.active import applied_at, version
from approvals.config.resolved import Config
from approvals.lifecycle.locks import InForce
from approvals.lifecycle.predecessors import predecessor_of
from approvals.lifecycle.relatives import relatives_of
from approvals.lifecycle.verdict import Context, Verdict, judge
from approvals.models import Action, Approval
from approvals.models.batches import Batch
from approvals.models.statements import Given, Prebuilt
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
_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)


def _others() -> QuerySet[Action]:
    return (
        # An expression has no index, so PostgreSQL has to use the target's, which is far narrower.
        Action.objects.alias(tool_name=Concat("tool", Value(""), output_field=TextField()))
        .filter(target=Given("target"), tool_name=Given("tool"))
        .filter(Q(finished_at=None) | Q(finished_at__gt=Given("since")))
        .exclude(id=Given("id"))
        .only(*_SIBLING_COLUMNS)
        .order_by("created_at")
    )


_ON_THE_TARGET = Prebuilt(_others)
_SAME_REQUEST = Prebuilt(lambda: _others().filter(fingerprint=Given("fingerprint")))
_FOR_THE_CUSTOMER = Prebuilt(
    lambda: (
        # Filtered by nothing else, so that the customer's index is the only good plan.
        Action.objects.filter(customer=Given("customer"), created_at__gt=Given("since"))
        .values_list("tool", "state")
        .annotate(Count("id"))
    )
)
_APPROVALS = Prebuilt(
    lambda: (
        Approval.objects.filter(action=Given("action"), voided_at=None)
        .select_related("person", "on_behalf_of")
        .order_by("id")
    )
)
_STOPPED = Prebuilt(
    lambda: Batch.objects.filter(id=Given("id"), stopped_at__isnull=False).values_list("id")
)


def verdict_now(action: Action, config: Config) -> Verdict:
    """For pages: it takes no lock, and knows of no pause."""
    withheld = withheld_among(filter(None, [config.tools.get(action.tool)]))
    in_force = InForce(timezone.now(), config, frozenset(), frozenset(withheld))
    return judge(action, context_of(action, in_force))


def context_of(action: Action, in_force: InForce) -> Context:
    config, now, is_draft = in_force.config, in_force.now, action._state.adding
    tool = config.tools.get(action.tool)
    siblings = siblings_of(action, tool, in_force) if tool else []
    return Context(
        config=config,
        now=now,
        paused=in_force.paused(action),
        siblings=siblings,
        relatives=_relatives(action, siblings, tool, in_force) if tool else [],
        approvals=_approvals(action, config) if action.approvals_needed and not is_draft else [],
        customer_history=_customer_history(action, tool, now) if tool and is_draft else 0,
        inside_window=inside_window(action, config, now),
        withheld=action.tool in in_force.withheld,
        redefined_at=_redefined_at(action, tool) if tool and not is_draft else None,
        predecessor=predecessor_of(action),
        ahead=ahead_of(action),
        batch_is_stopped=bool(action.batch_id and _STOPPED(id=action.batch_id)),
    )


def siblings_of(action: Action, tool: Tool, in_force: InForce) -> list[Action]:
    """The other actions of this tool that bear on it, oldest first."""
    query = _ON_THE_TARGET if action.money and action.target else _SAME_REQUEST
    others = query(
        id=action.id,
        target=action.target,
        tool=action.tool,
        fingerprint=action.fingerprint,
        # Money that was taken from a target counts against it for good.
        since=_ALWAYS if tool.hook.reserves else in_force.now - _RECENT,
    )
    return at_one_provider(others, tool, action.connector, action.customer_id, in_force.config)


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


def _redefined_at(action: Action, tool: Tool) -> datetime | None:
    return applied_at(tool.pinned_in) if tool.pinned_in > action.config_id else None


def _approvals(action: Action, config: Config) -> list[tuple[Approval, str | None]]:
    given = _APPROVALS(action=action.id)
    panel = Panel([approval.person for approval in given], [action], config)
    refusals = [panel.unfit(Seat.of(a), action) or panel.past_limits(a, action) for a in given]
    return [
        (a, refusal.code if refusal else None) for a, refusal in zip(given, refusals, strict=True)
    ]


def _customer_history(action: Action, tool: Tool, now: datetime) -> int:
    days = tool.hook.history_days
    if not days or not action.customer_id:
        return 0
    rows = _FOR_THE_CUSTOMER(customer=action.customer_id, since=now - timedelta(days=days))
    return sum(count for name, state, count in rows if name == action.tool and state in HOLDING)
