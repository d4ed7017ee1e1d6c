"""The controls report: did every irreversible effect of a period have the approvals it needed?"""

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from approvals.audit.snapshot import snapshot
from approvals.compliance.effects import LEFT, Effect, effects_of, people_of
from approvals.compliance.mismatches import others_open, paid_without_approval
from approvals.compliance.past_authority import AccessHistory
from approvals.compliance.past_batches import BatchHistory
from approvals.compliance.past_editors import editors_before
from approvals.compliance.past_teams import past_covers, team_faults
from approvals.compliance.rule_changes import RuleChange, rule_changes
from approvals.models import Attempt, Event
from approvals.policy.checks import Result
from approvals.values.errors import Invalid
from approvals.values.money import Money
from approvals.values.states import Effect as Kind

DAY = timedelta(hours=24)
USUAL_PERIOD = timedelta(days=30)

CONTROLS = {
    "recorded": "It was staged and sent on the record",
    "approved": "It had the approvals it needed, from distinct people",
    "same_payload": "What was approved is what was sent",
    "role": "Each approver held the role it needed",
    "teams": "Each team that it needed gave an approver, and none was outside its queue",
    "cover": "Each deputy acted within a period of cover, and nobody counted twice",
    "batch": "Each approval that came with a batch rests on that person's recorded decision",
    "independent": "No approver owned the agent, issued its key, or asked for or edited the action",
    "action_limit": "Each approver was within their limit for one action",
    "daily_limit": "Each approver was within their limit for 24 hours",
    "taker": "Whoever did it by hand was allowed to, and was no approver where a rule said so",
    "once": "It had one effect at most",
    "provider": "Reconciliation found nothing paid for it but what was approved",
    "second_admin": "Each change of the rules in the console was agreed by a second admin",
}


class Finding(NamedTuple):
    at: datetime
    action_id: str
    control: str
    message: str


@dataclass
class Report:
    since: datetime
    before: datetime
    effects: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    settled_by_hand: int = 0
    approvals_by_person: Counter[str] = field(default_factory=Counter)
    # How many of those were given by a deputy, by "deputy for absent".
    under_cover: Counter[str] = field(default_factory=Counter)
    # A check informs and does not forbid, so these are not exceptions.
    over_failed_check: int = 0
    over_uncheckable: int = 0
    # Of the first, how many for each check.
    failed_checks: Counter[str] = field(default_factory=Counter)
    # Of the effects that happened, by currency: what was paid out, and what came in.
    sums: dict[str, Money] = field(default_factory=dict)
    received: dict[str, Money] = field(default_factory=dict)
    exceptions: list[Finding] = field(default_factory=list)
    # Reconciliation's findings that await an explanation now, and are not among the exceptions.
    other_findings: int = 0
    # Each proposal, answer, refusal and new version of the configuration.
    rule_changes: list[RuleChange] = field(default_factory=list)

    def controls(self) -> list[tuple[str, int]]:
        """Each control in words, with its number of exceptions."""
        counts = Counter(finding.control for finding in self.exceptions)
        return [(words, counts[name]) for name, words in CONTROLS.items()]

    def overruled(self) -> list[tuple[str, int]]:
        return self.failed_checks.most_common()

    def count(self, effect: Effect) -> None:
        self.effects += 1
        self.outcomes[effect.outcome] += 1
        self.settled_by_hand += bool(effect.settled_by)
        self.approvals_by_person.update(approval.actor for approval in effect.approvals)
        people = map(people_of, effect.approvals)
        self.under_cover.update(" for ".join(both) for both in people if len(both) > 1)
        shown = {
            (check["name"], check["result"])
            for approval in effect.approvals
            for check in approval.detail.get("checks", [])
        }
        failed = [name for name, result in shown if result == Result.FAILED]
        self.failed_checks.update(sorted(failed))
        self.over_failed_check += bool(failed)
        self.over_uncheckable += any(result == Result.NOT_CHECKABLE for _, result in shown)
        if effect.happened and (money := effect.money):
            sums = self.received if effect.incoming else self.sums
            so_far = sums[money.currency].amount if money.currency in sums else 0
            sums[money.currency] = Money(so_far + money.amount, money.currency, money.exponent)


class _Spent(NamedTuple):
    """One approval of money that went out."""

    at: datetime
    event_id: int
    person: str
    action_id: str
    money: Money


def report_period(since: datetime | None, before: datetime | None) -> tuple[datetime, datetime]:
    """Fill in what was left out, and end it by now: time still to come would pass as clean."""
    now = timezone.now()
    end = min(before or now, now)
    if since and since >= end:
        raise Invalid("empty_period", "The period must start before it ends, and in the past.")
    return since or end - USUAL_PERIOD, end


def departures(since: datetime, before: datetime) -> QuerySet[Event]:
    return Event.objects.filter(type__in=LEFT, at__gte=since, at__lt=before)


def controls_report(since: datetime, before: datetime) -> Report:
    """Covers the irreversible actions that left Secondkey in the period."""
    report = Report(since, before)
    with snapshot():
        history, covers = AccessHistory(), past_covers()
        batches = BatchHistory(history)
        spent: list[_Spent] = []
        ids = departures(since, before).values_list("action_id", flat=True).distinct()
        for effect in effects_of(ids.iterator()):
            if since <= effect.left.at < before:
                report.count(effect)
                report.exceptions += (
                    Finding(effect.left.at, effect.action_id, control, message)
                    for control, message in (
                        *_faults(effect, history),
                        *team_faults(effect, history, covers),
                        *batches.faults(effect),
                    )
                )
                spending = list(_spending(effect))
                if any(_daily_limit(one, history) is not None for one in spending):
                    spent += spending
        report.exceptions += [*_over_daily_limits(spent, history), *_unrecorded(since, before)]
        _add_mismatches(report)
        report.rule_changes = rule_changes(since, before, history)
        report.exceptions += (
            Finding(change.at, "", "second_admin", change.fault)
            for change in report.rule_changes
            if change.fault
        )
    report.exceptions.sort()
    return report


def _add_mismatches(report: Report) -> None:
    period = report.since, report.before
    found = paid_without_approval(*period, departures(*period))
    repeated = [finding.action_id for finding in report.exceptions if finding.control == "once"]
    report.other_findings = others_open(found, repeated)
    for event in found:
        message = f"Reconciliation found {event.detail['subject']} at the provider. "
        report.exceptions.append(
            Finding(event.at, event.action_id, "provider", message + event.detail["message"])
        )


def _faults(effect: Effect, history: AccessHistory) -> Iterator[tuple[str, str]]:
    people = {approval.actor for approval in effect.approvals if approval.actor_kind == "person"}
    if len(people) < effect.approvals_needed:
        yield "approved", f"People who approved: {len(people)} of {effect.approvals_needed} needed."
    if len(effect.references) > 1:
        yield "once", f"The provider gave it several references: {_listed(effect.references)}."
    elif effect.repeated:
        yield "once", "Reconciliation found it at the provider more than once."
    yield from _of_its_taker(effect, history)
    if not effect.staged:
        yield "recorded", "The log has no event of its staging."
        return
    staged = effect.staged.detail
    if any(call.detail["arguments"] != staged["arguments"] for call in effect.calls):
        yield "same_payload", "The arguments that were sent differ from those that were staged."
    editors = editors_before(effect.staged)
    for approval in effect.approvals:
        if approval.detail["digest"] != staged["digest"]:
            yield "same_payload", f"{approval.actor} approved another payload."
        agent = history.agent(effect.staged.agent, approval.id)
        for name in people_of(approval):
            approved = "approved" if name == approval.actor else "had a deputy approve"
            if name in (staged.get("owner"), *(agent.barred if agent else ())):
                yield "independent", f"{name} owned the agent or had issued its key."
            if name == staged.get("requested_by"):
                yield "independent", f"{name} {approved} an action that they had asked for."
            if name in editors:
                yield "independent", f"{name} {approved} an action that they had edited."
            if staged.get("undo_of") and effect.staged.actor == name:
                yield "independent", f"{name} {approved} an undo that they had asked for."
            yield from _beyond_authority(name, approval, effect, history)


def _of_its_taker(effect: Effect, history: AccessHistory) -> Iterator[tuple[str, str]]:
    taking = effect.left
    if taking.type != "action.sent" or taking.actor_kind != "person":
        return
    name, person = taking.actor, history.person(taking.actor, taking.id)
    if not person or not person.decides:
        yield "taker", f"The log shows no right of {name} to carry it out at the time."
    if effect.staged and name == effect.staged.detail.get("requested_by"):
        yield "taker", f"{name} carried out an action that they had asked for."
    if effect.staged and name in editors_before(effect.staged):
        yield "taker", f"{name} carried out an action that they had edited."
    if taking.detail["separate_taker"] and any(name in people_of(one) for one in effect.approvals):
        yield "taker", f"{name} both approved it and carried it out, which a rule forbade."


def _beyond_authority(
    name: str, approval: Event, effect: Effect, history: AccessHistory
) -> Iterator[tuple[str, str]]:
    person, money = history.person(name, approval.id), effect.money
    if not person or not person.decides:
        yield "role", f"The log shows no right of {name} to approve at the time."
        return
    is_holder = name == people_of(approval)[-1]
    if is_holder and "senior" in effect.required_roles and "senior" not in person.roles:
        yield "role", f"It needed a senior, and {name} was not one."
    if money and person.per_action is not None:
        most = Money(person.per_action.get(money.currency, 0), money.currency, money.exponent)
        if money.amount > most.amount:
            yield "action_limit", f"{name} approved {money} with a limit of {most}."


def _spending(effect: Effect) -> Iterator[_Spent]:
    if effect.happened and effect.money and not effect.incoming:
        for approval in effect.approvals:
            for name in people_of(approval):
                yield _Spent(approval.at, approval.id, name, effect.action_id, effect.money)


def _daily_limit(spent: _Spent, history: AccessHistory) -> int | None:
    person = history.person(spent.person, spent.event_id)
    if not person or person.per_day is None:
        return None
    return person.per_day.get(spent.money.currency, 0)


def _over_daily_limits(limited: list[_Spent], history: AccessHistory) -> Iterator[Finding]:
    """The day before an approval also holds actions that left before or after the period."""
    if not limited:
        return
    in_period = set(limited)
    names = {spent.person for spent in limited}
    deputies = {cover.deputy for cover in past_covers() if cover.absent in names}
    approvals = Event.objects.filter(
        type="action.approval_given",
        actor__in=names | deputies,
        at__range=(min(limited).at - DAY, max(limited).at),
    )
    others = set(approvals.values_list("action_id", flat=True)) - {s.action_id for s in limited}
    everything = in_period.union(*(_spending(effect) for effect in effects_of(sorted(others))))
    windows: dict[tuple[str, str], deque[_Spent]] = defaultdict(deque)
    totals: Counter[tuple[str, str]] = Counter()
    for spent in sorted(everything):
        currency, exponent = spent.money.currency, spent.money.exponent
        key = spent.person, currency
        windows[key].append(spent)
        totals[key] += spent.money.amount
        while windows[key][0].at <= spent.at - DAY:
            totals[key] -= windows[key].popleft().money.amount
        most = _daily_limit(spent, history) if spent in in_period else None
        if most is not None and totals[key] > most:
            yield Finding(
                spent.at,
                spent.action_id,
                "daily_limit",
                f"{spent.person} approved {Money(totals[key], currency, exponent)} in 24 hours "
                f"with a limit of {Money(most, currency, exponent)}.",
            )


def _unrecorded(since: datetime, before: datetime) -> Iterator[Finding]:
    """The one check that looks outside the log: calls that the workers' own table knows of."""
    told = Event.objects.filter(action_id=OuterRef("action_id"), type="action.sent")
    attempts = Attempt.objects.filter(
        ~Exists(told),
        started_at__gte=since,
        started_at__lt=before,
        sent_at__isnull=False,
        action__effect=Kind.IRREVERSIBLE,
    )
    for at, action_id in attempts.values_list("started_at", "action_id"):
        yield Finding(at, action_id, "recorded", "A worker sent it, and the log does not say so.")


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))
