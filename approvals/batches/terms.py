"""What approving a batch's clean rows takes, and whether a person can.

Only a forecast, so that a decision is refused whole and at once. Each row's approval still goes
through the verdict.
"""

from dataclasses import dataclass

from django.db.models import Count, Exists, F, Func, Max, OuterRef, Q, QuerySet, Subquery

from approvals.agents.batch_view import totals_of
from approvals.config.resolved import Config
from approvals.models import Action, Approval, User
from approvals.models.batches import Batch, BatchDecision
from approvals.policy.authority import Panel
from approvals.policy.seats import Seat
from approvals.policy.usage import involving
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


def seats_to_approve(
    batch: Batch, actions: QuerySet[Action], person: User, config: Config, holder: str = ""
) -> list[Seat] | Refusal:
    """Each seat from which they can approve all of these rows, their own first.

    With a `holder`, only the seat of that name: their own, or that of someone they cover.
    """
    theirs = Approval.objects.filter(involving(person), action=OuterRef("pk"), voided_at=None)
    actions = actions.filter(~Exists(theirs))
    if not (samples := _samples(actions)):
        return Forbidden(
            "already_approved", "You have approved these rows already. They need someone else."
        )
    underway = batch.decisions.filter(finished_at=None, kind=BatchDecision.Kind.APPROVE)
    ahead = [Seat(each.person, each.on_behalf_of) for each in underway.defer("numbers")]
    panel = Panel([person, *(seat.person for seat in ahead)], samples, config)
    for action in samples:
        if isinstance(refusal := panel.seat_for(person, action, holder), Refusal):
            return refusal
    paid_out = in_money(totals_of(actions.filter(incoming=False)))
    refusals = {
        seat: _why_not_as(seat, panel, ahead) or _over_daily_limit(seat, panel, paid_out)
        for seat in panel.seats[person.pk]
        if holder in ("", seat.holder.username)
    }
    fitting = [seat for seat, refusal in refusals.items() if not refusal]
    # The last seat is the one that they took on for this, so its refusal tells the most.
    return fitting or [*filter(None, refusals.values())][-1]


def who_can(people: list[User], terms: Terms, config: Config) -> list[User]:
    panel = Panel(people, terms.samples, config)
    is_paid_out = not any(action.incoming for action in terms.samples)
    totals = terms.totals if is_paid_out else []
    return [
        person
        for person in people
        if not all(
            _why_not_as(seat, panel, []) or _over_daily_limit(seat, panel, totals)
            for seat in panel.seats[person.pk]
        )
    ]


def _why_not_as(seat: Seat, panel: Panel, ahead: list[Seat]) -> Refusal | None:
    """`ahead` are the decisions that have not reached every row yet, but will before this one."""
    for other in ahead:
        if not {*other.people}.isdisjoint(seat.people):
            return Forbidden("already_approved", f"{other} has approved these rows already.")
    for action in panel.actions:
        if refusal := panel.why_not_as(seat, action):
            return refusal
        coming = [other.holder.teams for other in ahead if not panel.why_not_as(other, action)]
        quorum = panel.quorum(action).joined_by(*coming)
        if not quorum.has_room_for(seat.holder.teams):
            return Forbidden("team_required", f"It still needs {quorum.still_needed}.")
    return None


def _over_daily_limit(seat: Seat, panel: Panel, totals: list[Money]) -> Refusal | None:
    for total in totals:
        left = panel.left_today(seat, total.currency)
        if left is not None and total.amount > left:
            whose = f"the lower of your limit and {seat.absent}'s" if seat.absent else "your limit"
            return Forbidden(
                "over_daily_limit",
                f"These rows come to {total}, and {Money.of(left, total.currency)} is left of "
                f"{whose} for 24 hours.",
            )
    return None


def _samples(actions: QuerySet[Action]) -> list[Action]:
    """Of rows that are alike, the largest of those that have got least far."""
    asked = ("approvals_needed", "required_roles", "required_teams", "confirm")
    alike = ("rules", *asked, "queue", "currency")
    given = Approval.objects.filter(action=OuterRef("pk"), voided_at=None)
    count = given.order_by().annotate(count=Func("pk", function="count")).values("count")
    first = actions.order_by(*alike, Subquery(count), "-amount").distinct(*alike)
    ids = list(first.values_list("id", flat=True))
    return list(Action.objects.filter(id__in=ids).order_by("created_at"))


def _settle_it(underway: list[BatchDecision], actions: QuerySet[Action]) -> bool:
    """Whether the decisions that are being applied will leave nothing to decide."""
    if any(decision.kind == BatchDecision.Kind.REJECT for decision in underway):
        return True
    people = [decision.person_id for decision in underway]
    by_others = Q(approvals__voided_at=None) & ~Q(approvals__person__in=people)
    lacking = actions.annotate(lacks=F("approvals_needed") - Count("approvals", filter=by_others))
    return bool(lacking.aggregate(most=Max("lacks"))["most"] <= len(people))
