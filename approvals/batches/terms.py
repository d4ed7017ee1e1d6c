"""What approving a batch's clean rows takes, and whether a person can.

Only a forecast, so that a decision is refused whole and at once. Each row's approval still goes
through the verdict.
"""

from dataclasses import dataclass

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet

from approvals.agents.batch_view import totals_of
from approvals.config.resolved import Config
from approvals.models import Action, Approval, User
from approvals.models.batches import Batch, BatchDecision
from approvals.policy.authority import Panel
from approvals.values.errors import Conflict, Forbidden, Refusal
from approvals.values.money import Money


@dataclass(frozen=True)
class Terms:
    count: int
    totals: list[Money]
    approvals_needed: int
    roles: list[str]
    teams: list[str]
    confirm: list[str]
    rules: list[str]
    # One action for each set of rules and currency. It stands for the others like it.
    samples: list[Action]

    def who_can(self, people: list[User], config: Config) -> list[User]:
        panel = Panel(people, self.samples, config)
        return [one for one in people if not any(panel.why_not(one, a) for a in self.samples)]


def terms_of(actions: QuerySet[Action]) -> Terms:
    samples = _samples(actions)
    return Terms(
        count=actions.count(),
        totals=in_money(totals_of(actions)),
        approvals_needed=max((action.approvals_needed for action in samples), default=0),
        roles=sorted({role for action in samples for role in action.required_roles}),
        confirm=sorted({step for action in samples for step in action.confirm}),
        teams=sorted({team for action in samples for team in action.required_teams}),
        rules=sorted({rule["name"] for action in samples for rule in action.rules}),
        samples=samples,
    )


def in_money(totals: dict[str, int]) -> list[Money]:
    return [Money.of(total, currency) for currency, total in sorted(totals.items())]


def why_not_decide(batch: Batch, actions: QuerySet[Action], person: User) -> Refusal | None:
    """What stands in the way of approving and of rejecting alike."""
    if batch.stopped_at:
        return Conflict("batch_stopped", "The batch was stopped, so there is nothing to decide.")
    if not batch.checked_at:
        return Conflict("not_checked", "Its rows are still being checked. Wait for the last one.")
    underway = list(batch.decisions.filter(finished_at=None).select_related("person"))
    if any(decision.person_id == person.pk for decision in underway):
        return Conflict("already_decided", "Your decision is being applied to its rows.")
    if not actions.exists():
        return Conflict("already_decided", "None of these rows waits with the batch any more.")
    if underway and _settle_it(underway, actions):
        name = underway[-1].person.username
        return Conflict("already_decided", f"{name} has decided, and that is being applied.")
    return None


def why_not_approve(actions: QuerySet[Action], person: User, config: Config) -> Refusal | None:
    theirs = Approval.objects.filter(action=OuterRef("pk"), person=person, voided_at=None)
    actions = actions.filter(~Exists(theirs))
    if not (samples := _samples(actions)):
        return Forbidden(
            "already_approved", "You have approved these rows already. They need someone else."
        )
    panel = Panel([person], samples, config)
    for action in samples:
        if refusal := panel.why_not(person, action):
            return refusal
    per_day = panel.limits[person.pk].per_day
    for total in in_money(totals_of(actions.filter(incoming=False))) if per_day is not None else ():
        most = Money.of((per_day or {}).get(total.currency, 0), total.currency)
        left = max(0, most.amount - panel.used_in_a_day(person, total.currency))
        if total.amount > left:
            return Forbidden(
                "over_daily_limit",
                f"These rows come to {total}. You can approve {most} in 24 hours, and "
                f"{Money.of(left, total.currency)} of that is left.",
            )
    return None


def _samples(actions: QuerySet[Action]) -> list[Action]:
    asked = ("approvals_needed", "required_roles", "required_teams", "confirm")
    alike = ("rules", *asked, "queue", "currency")
    ids = actions.order_by(*alike, "-amount").distinct(*alike).values_list("id", flat=True)
    return list(Action.objects.filter(id__in=list(ids)).order_by("created_at"))


def _settle_it(underway: list[BatchDecision], actions: QuerySet[Action]) -> bool:
    """Whether the decisions that are being applied will leave nothing to decide."""
    if any(decision.kind == BatchDecision.Kind.REJECT for decision in underway):
        return True
    people = [decision.person_id for decision in underway]
    by_others = Q(approvals__voided_at=None) & ~Q(approvals__person__in=people)
    lacking = actions.annotate(lacks=F("approvals_needed") - Count("approvals", filter=by_others))
    return bool(lacking.aggregate(most=Max("lacks"))["most"] <= len(people))
