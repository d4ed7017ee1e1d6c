"""What a notification by email or chat says.

A message is made only of what the server knows: the tool, the amount, the agent's name and the
queue. Even an action's title may quote what an agent wrote, so it stays behind the sign-in.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from django.conf import settings as site
from django.template.defaultfilters import pluralize

from approvals.models import Action, Drift
from approvals.models.batches import Batch
from approvals.models.outbox import Delivery
from approvals.models.proposals import ConfigProposal
from approvals.models.reconciliation import UNEXPLAINED, Finding
from approvals.policy.checks import Result, flagged
from approvals.values.states import OPEN, WAITING, State

LISTED_IN_A_DIGEST = 10

About = Action | Batch | None


class News(NamedTuple):
    headline: str
    advice: str
    # The states in which it is still worth telling.
    true_in: Sequence[State]
    urgent: bool = True


# In the order that a digest lists them.
NEWS = {
    Delivery.MISMATCH: News(
        "Records disagree", "Money may have moved that nobody approved, or not moved at all.", []
    ),
    Delivery.TOOL_CHANGED: News(
        "Tool withheld", "Its approved actions wait until an admin accepts the change.", []
    ),
    "reversed": News(
        "Provider changed its answer", "The provider has taken back its earlier answer.", [*State]
    ),
    "unknown": News(
        "Outcome unknown",
        "It may have happened. Do not repeat it by hand before it is settled.",
        [State.UNKNOWN, State.EXECUTING],
    ),
    "failed": News("Failed", "It was not carried out.", [State.FAILED]),
    "stalled": News("Stalled", "It should have moved on by now.", OPEN),
    "escalated": News("Escalated", "It has waited too long for a decision.", WAITING),
    "to_do": News(
        "To do by hand",
        "It is approved, and waits for a person to take it.",
        [State.APPROVED],
        False,
    ),
    "answered": News("Question answered", "It waits for a decision again.", [State.PENDING], False),
    "new": News("To review", "It waits for a decision.", [State.PENDING], False),
    Delivery.PROPOSAL: News(
        "Change proposed", "Nothing changes until a second admin agrees.", [], False
    ),
}


def still_true(delivery: Delivery) -> bool:
    if delivery.event == Delivery.MISMATCH:
        return Finding.objects.filter(UNEXPLAINED).exists()
    if delivery.event == Delivery.TOOL_CHANGED:
        return Drift.objects.exists()
    if delivery.event == Delivery.PROPOSAL:
        return ConfigProposal.objects.waiting().exists()
    if delivery.batch:
        return delivery.batch.actions.filter(state__in=NEWS[delivery.event].true_in).exists()
    return delivery.action is None or delivery.action.state in NEWS[delivery.event].true_in


def compose(deliveries: Sequence[Delivery]) -> tuple[str, str]:
    """The title and the body."""
    told = [
        (NEWS[each.event], each.action or each.batch) for each in deliveries if not each.is_test
    ]
    if not told:
        return "Secondkey: test message", f"This channel works.\n\n{site.PUBLIC_URL}/"
    if len(told) > 1:
        return _digest(told)
    news, action = told[0]
    lines = [f"{_what_and_whose(news, action)}.", news.advice]
    checks = action.checks if isinstance(action, Action) and action.state in WAITING else []
    for check in flagged(checks):
        what = "Check failed" if check["result"] == Result.FAILED else "Not checkable"
        lines.append(f"{what}: {' '.join(check['name'].split())}")
    if isinstance(action, Action) and action.queue:
        lines.append(f"Queue: {' '.join(action.queue.split())}")
    return f"{news.headline}: {_what(news, action)}", "\n".join([*lines, "", _link(news, action)])


def _digest(told: list[tuple[News, About]]) -> tuple[str, str]:
    order = list(NEWS.values())
    told = sorted(told, key=lambda item: order.index(item[0]))
    counts = Counter(news.headline for news, _ in told)
    parts = ["\n".join(f"{headline}: {count}" for headline, count in counts.items())]
    parts += [
        f"{news.headline}: {_what_and_whose(news, action)}\n{_link(news, action)}"
        for news, action in told[:LISTED_IN_A_DIGEST]
    ]
    if len(told) > LISTED_IN_A_DIGEST:
        parts.append(f"And {len(told) - LISTED_IN_A_DIGEST} more:\n{site.PUBLIC_URL}/")
    return f"Secondkey: {len(told)} things need a person", "\n\n".join(parts)


def _what(news: News, action: About) -> str:
    if news is NEWS[Delivery.TOOL_CHANGED]:
        names = list(Drift.objects.order_by("tool").values_list("tool", flat=True))
        more = len(names) - LISTED_IN_A_DIGEST
        listed = ", ".join(names[:LISTED_IN_A_DIGEST]) + (f" and {more} more" if more > 0 else "")
        return f"The upstream has changed {listed or 'a tool'}"
    if news is NEWS[Delivery.PROPOSAL]:
        waiting = ConfigProposal.objects.waiting().values_list("proposed_by__username", flat=True)
        return f"{' and '.join(sorted({*waiting})) or 'An admin'} would change the configuration"
    if action is None:
        return "Reconciliation has new findings"
    tool = action.tool.replace("_", " ").capitalize()
    if isinstance(action, Batch):
        size = f"{action.row_count:,} row{pluralize(action.row_count)}"
        return f"{tool} ({'' if news is NEWS['new'] else 'in '}a batch of {size})"
    return f"{tool} ({action.money})" if action.money else tool


def _what_and_whose(news: News, action: About) -> str:
    return f"{_what(news, action)}, from {action.agent_id}" if action else _what(news, action)


def _link(news: News, action: About) -> str:
    if isinstance(action, Batch):
        return f"{site.PUBLIC_URL}/batches/{action.id}/"
    if news is NEWS[Delivery.TOOL_CHANGED]:
        return f"{site.PUBLIC_URL}/manage/configuration/upstreams/"
    if news is NEWS[Delivery.PROPOSAL]:
        return f"{site.PUBLIC_URL}/manage/configuration/"
    return f"{site.PUBLIC_URL}/{f'actions/{action.id}' if action else 'reconciliation'}/"
