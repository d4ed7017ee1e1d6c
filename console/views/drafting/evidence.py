"""What both admins read before they decide: the difference, a trial and a backtest."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, NamedTuple

from django.http import HttpRequest
from django.template.defaultfilters import pluralize
from django.utils import timezone
from django.utils.text import get_text_list

from approvals.config import active as versions
from approvals.config.definitions import as_text, changes_between
from approvals.config.resolved import Config
from approvals.controls.backtest import Backtest, backtest
from approvals.drafting.trial import asked_of, latest
from approvals.models import Action, User
from approvals.models.people import DECIDING_ROLES
from approvals.models.proposals import ConfigChange
from approvals.policy.checks import Result
from approvals.policy.rules import DEFAULT_EXPIRY
from approvals.policy.tally import Tally
from approvals.policy.visibility import actions_for, visible_to
from approvals.values.durations import in_words
from approvals.values.money import Money
from console.access import person
from console.views.drafting import wording
from console.views.manage.configuration import Line, changes

PERIODS = ("7", "30", "90", "365")
# Each is replayed twice while a page waits. `config backtest` has no limit.
MAX_REPLAYED = 2000

_FIGURES: dict[str, Callable[[Backtest], Tally]] = {
    "Refused": lambda result: result.denied,
    "Needing more approvers than they had": lambda result: result.more_approvers,
    "Needing fewer approvers than they had": lambda result: result.fewer_approvers,
    "Applied unreviewed, though people rejected them": lambda it: it.unreviewed_though_rejected,
}
_CONFIRMATIONS = {"amount": "retype the amount", "second_factor": "show a second factor"}


class Row(NamedTuple):
    label: str
    before: Any
    after: Any


class Figure(NamedTuple):
    tally: Tally
    sums: list[Money]
    causes: list[tuple[str, int]]


def evidence(request: HttpRequest, change: ConfigChange, config: Config) -> dict[str, Any]:
    base, viewer = versions.version(change.base_id), person(request)
    context = {
        "change": change,
        "differences": wording.differences(change, config),
        "advice": wording.new_doubts(change, config),
        "definitions": list(_definitions(base, config)),
        "periods": PERIODS,
        **_trial(
            request.GET.get("id", "").strip() or request.GET.get("action", ""), viewer, base, config
        ),
    }
    if (days := request.GET.get("days")) in PERIODS:
        context["backtest"] = _backtest(int(days), viewer, base, config)
    return context


def _definitions(base: Config, config: Config) -> Iterator[tuple[str, bool, list[list[Line]]]]:
    """Each tool whose upstream's definition is to be pinned anew, and whether it had one."""
    changed = {change.tool: change for change in changes_between(base, config)}
    for name, tool in config.tools.items():
        before = base.tools[name].operation if name in base.tools else None
        if name in changed:
            yield name, True, changes(*changed[name].texts)
        elif tool.operation and not (before and before.name == tool.operation.name):
            yield name, False, changes("", as_text(tool.operation))


def _trial(wanted: str, viewer: User, base: Config, config: Config) -> dict[str, Any]:
    past = actions_for(viewer)
    recent = latest(past)
    if not wanted:
        action = recent[0] if recent else None
    elif not (action := past.filter(id=wanted.lower()).first()):
        return {"recent": recent, "no_trial": "There is no action with that id."}
    if action and not action.personal_part:
        return {"recent": recent, "no_trial": "The details of that action were erased."}
    if not action:
        return {}
    before, after = dict(_asked(action, base)), dict(_asked(action, config))
    rows = [Row(label, before.get(label, ""), after.get(label, "")) for label in after | before]
    return {
        "recent": recent if action in recent else [action, *recent],
        "tried": action,
        "trial": rows,
    }


def _asked(action: Action, config: Config) -> Iterator[tuple[str, str]]:
    if not (asked := asked_of(action, config)):
        yield "Outcome", f"Not reviewed: {action.tool} is no write here."
        return
    count = asked.approvals
    needs = f"Needs {count} approval{pluralize(count)}." if count else "Applied at once."
    yield "Outcome", asked.denial.message if asked.denial else needs
    names = [
        it["name"] + (" (could not be worked out)" if "error" in it else "") for it in asked.rules
    ]
    yield "Rules that apply", ", ".join(names) or "None"
    for check in asked.checks:
        result = {Result.PASSED: "Passed", Result.FAILED: "Failed"}.get(Result(check["result"]))
        yield f"Check: {check['name']}", result or f"Not checkable: {check['cause']}"
    if asked.denial or not count:
        return
    able = [
        f"{role}s"
        for role in DECIDING_ROLES
        if (role == "senior" or "senior" not in asked.roles) and _is_within(action, config, role)
    ]
    yield (
        "Who may approve",
        get_text_list(list(able), "and").capitalize() or "No role has a high enough limit",
    )
    matched = {rule["name"] for rule in asked.rules}
    teams = sorted({team for rule in config.rules if rule.name in matched for team in rule.teams})
    optional = {
        "Teams": ", ".join(teams),
        "Queue": asked.queue,
        "Each approver must": " and ".join(_CONFIRMATIONS[step] for step in asked.confirm),
        "In bulk": "Allowed" if asked.bulk else "",
        "Waits before sending": in_words(asked.hold) if asked.hold else "",
        "Escalates after": in_words(asked.escalate_after) if asked.escalate_after else "",
        "Expires after": in_words(asked.expires_after or DEFAULT_EXPIRY),
    }
    yield from ((label, words) for label, words in optional.items() if words)


def _is_within(action: Action, config: Config, role: Any) -> bool:
    limits = config.approver_limits.get(role)
    if action.amount is None or limits is None or limits.per_action is None:
        return True
    return action.amount <= limits.per_action.get(action.currency, 0)


def _backtest(days: int, viewer: User, base: Config, config: Config) -> dict[str, Any]:
    """Under both, since the rules in force may already differ from those of the time."""
    since, among = timezone.now() - timedelta(days), visible_to(viewer)
    times = Action.objects.filter(among, created_at__gte=since).values_list("created_at", flat=True)
    oldest = list(times.order_by("-created_at")[MAX_REPLAYED - 1 : MAX_REPLAYED + 1])
    if is_cut := len(oldest) > 1:
        since = oldest[0]
    before, after = (backtest(it, since, among=among) for it in (base, config))
    return {
        "days": str(days),
        "since": since,
        "is_cut": is_cut,
        "is_partial": bool(among),
        "count": after.replayed.count,
        "rows": [
            Row(label, _figure(of(before)), _figure(of(after))) for label, of in _FIGURES.items()
        ],
        "checks": [check for check in after.checks if check.is_new],
    }


def _figure(tally: Tally) -> Figure:
    sums = [Money.of(total, code) for code, total in sorted(tally.sums.items())]
    return Figure(tally, sums, tally.causes.most_common(5))
