"""Gather what policy needs to know about an action, and work out what it asks of it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

from django.db.models import Count, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from approvals.lifecycle.locks import Controls
from approvals.models import Action, Attention
from approvals.models.statements import Given, Prebuilt
from approvals.policy import warnings
from approvals.policy.authority import DAY
from approvals.policy.rules import DEFAULT_EXPIRY, Verdict, evaluate, subject_for
from approvals.states import HOLDING, OPEN, WAITING, State
from approvals.tools.definition import Tool

_SIBLING_COLUMNS = (
    *("state", "fingerprint", "amount", "currency", "exponent", "customer"),
    *("reference", "created_at", "first_sent_at", "finished_at", "decided_at", "connector"),
)
_RECENT = timedelta(days=90)
_ALWAYS = datetime(1970, 1, 1, tzinfo=UTC)


def _others() -> QuerySet[Action]:
    return (
        # Disguised, so that a plan made while the table is small cannot settle on the tool's index.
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


@dataclass(frozen=True)
class Assessment:
    verdict: Verdict
    warnings: list[warnings.Warning]


def siblings_of(action: Action, tool: Tool, now: datetime) -> list[Action]:
    """The other actions of this tool that bear on it, oldest first."""
    query = _ON_THE_TARGET if action.money and action.target else _SAME_REQUEST
    others = query(
        id=action.id,
        target=action.target,
        tool=action.tool,
        fingerprint=action.fingerprint,
        # A refund counts against its payment for good.
        since=_ALWAYS if tool.reserves else now - _RECENT,
    )
    return at_one_provider(others, tool, action.connector, action.customer_id)


def at_one_provider(
    actions: Iterable[Action], tool: Tool, connector: str, customer: str | None
) -> list[Action]:
    """A connector that is gone may only have been renamed, so the same customer's still count."""
    return [
        action
        for action in actions
        if action.connector == connector
        or (action.connector not in tool.routes.values() and action.customer_id == customer)
    ]


def assess(action: Action, tool: Tool, siblings: list[Action], controls: Controls) -> Assessment:
    found = warnings.warnings_for(action, siblings, is_refund=tool.reserves)
    shown = _to_show(action, tool, found, controls.now)
    subject = subject_for(action, tool, shown, _total(action, siblings, controls.now))
    # Rules also hear of what has come up since the approvers looked.
    since = [each["code"] for each in found if each["code"] not in subject.warnings]
    subject = replace(subject, warnings=[*subject.warnings, *since])
    return Assessment(evaluate(controls.config, subject), shown)


def tightened(action: Action, verdict: Verdict) -> dict[str, Any]:
    """The action's requirement columns, each as strict as it was or as the verdict asks."""
    is_new = action._state.adding
    start = action.created_at + (action.stretched_by or timedelta())
    columns: dict[str, Any] = {
        "approvals_needed": max(action.approvals_needed, verdict.approvals),
        "required_roles": sorted({*action.required_roles, *verdict.roles}),
        "confirm": sorted({*action.confirm, *verdict.confirm}),
        "bulk": verdict.bulk and (is_new or action.bulk),
        "queue": verdict.queue,
        "hold": max(filter(None, [action.hold, verdict.hold]), default=None),
    }
    if is_new:
        columns["expires_at"] = start + (verdict.expires_after or DEFAULT_EXPIRY)
    elif verdict.expires_after:
        columns["expires_at"] = min(action.expires_at, start + verdict.expires_after)
    may_escalate = is_new or (action.state in WAITING and action.attention != Attention.ESCALATED)
    if verdict.escalate_after and may_escalate:
        columns["escalate_at"] = min(
            filter(None, [action.escalate_at, start + verdict.escalate_after])
        )
    if action.run_after and columns["hold"] != action.hold and action.state not in WAITING:
        longer = columns["hold"] - (action.hold or timedelta())
        columns["run_after"] = action.run_after + longer
        columns["expires_at"] = columns.get("expires_at", action.expires_at) + longer
        columns["stretched_by"] = (action.stretched_by or timedelta()) + longer
    # A rule keeps the version that it first applied from, until a later one asks for more.
    rules = {rule["name"]: rule for rule in action.rules}
    asks_more = any(getattr(action, name) != value for name, value in columns.items())
    rules |= {
        rule["name"]: rule for rule in verdict.rules if asks_more or rule["name"] not in rules
    }
    return columns | {"rules": list(rules.values())}


def _to_show(
    action: Action, tool: Tool, found: list[warnings.Warning], now: datetime
) -> list[warnings.Warning]:
    if action._state.adding:
        history = _customer_history(action, now) if tool.reserves else []
    elif action.state in WAITING:
        history = [each for each in action.warnings if each["code"] == "frequent_refunds"]
    else:
        # They stay as the approvers saw them.
        return list(action.warnings)
    return found + history


def _customer_history(action: Action, now: datetime) -> list[warnings.Warning]:
    if not action.customer_id:
        return []
    since = now - timedelta(days=warnings.FREQUENT_REFUNDS_DAYS)
    rows = _FOR_THE_CUSTOMER(customer=action.customer_id, since=since)
    count = sum(count for tool, state, count in rows if tool == action.tool and state in HOLDING)
    return [warnings.frequent_refunds(count)] if count >= warnings.FREQUENT_REFUNDS else []


def _total(action: Action, siblings: list[Action], now: datetime) -> int | None:
    if action.amount is None:
        return None
    return action.amount + sum(
        other.amount or 0
        for other in siblings
        if other.currency == action.currency
        and (
            other.state in OPEN
            or (other.state == State.SUCCEEDED and (other.finished_at or now) > now - DAY)
        )
    )
