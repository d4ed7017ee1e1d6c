"""Who may approve an action, and why someone may not."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from django.db.models import Q, QuerySet, Sum
from django.db.models.functions import Now

from approvals.config.resolved import Config
from approvals.models import Action, Agent, Approval, User
from approvals.models.people import DECIDING_ROLES
from approvals.models.statements import Prebuilt, one_of
from approvals.values.errors import Forbidden, Refusal
from approvals.values.money import Money
from approvals.values.states import HOLDING, OPEN, WAITING

DAY = timedelta(hours=24)

Amounts = dict[str, int]

_APPROVERS = Prebuilt(
    lambda: Approval.objects.filter(one_of("action_id", "actions"), voided_at=None).values_list(
        "action_id", "person_id"
    )
)
_ISSUERS_AND_OWNERS = Prebuilt(
    lambda: Agent.objects.filter(one_of("name", "agents")).values_list(
        "name", "keys__issued_by_id", "owner_id", "opened_by"
    )
)


@dataclass(frozen=True)
class Limits:
    """None is no limit. Otherwise a currency that is not listed cannot be approved at all."""

    per_action: Amounts | None
    per_day: Amounts | None


def limits_of(person: User, config: Config) -> Limits:
    """A person's own limit, or else the highest among their deciding roles."""
    tables = [table for role, table in config.approver_limits.items() if role in person.roles]
    has_a_free_role = len(tables) < sum(role in person.roles for role in DECIDING_ROLES)

    def limit(kind: str) -> Amounts | None:
        if (own := person.limits.get(kind)) is not None:
            return dict(own)
        amounts = [getattr(table, kind) for table in tables]
        if has_a_free_role or not amounts or None in amounts:
            return None
        return {code: max(a.get(code, 0) for a in amounts) for one in amounts for code in one}

    return Limits(limit("per_action"), limit("per_day"))


def lacks_role(person: User, action: Action) -> bool:
    """A senior can do whatever an analyst can."""
    return "senior" in action.required_roles and not person.has_role("senior")


def why_not(person: User, action: Action, config: Config) -> Refusal | None:
    return Panel([person], [action], config).why_not(person, action)


def who_can(action: Action, config: Config) -> list[User]:
    return Panel(deciders(), [action], config).who_can(action)


def unapprovable(actions: Iterable[Action], config: Config) -> set[str]:
    waiting = [action for action in actions if action.state in WAITING]
    panel = Panel(deciders(), waiting, config)
    return {
        action.id
        for action in waiting
        if len(panel.who_can(action)) + panel.given(action) < action.approvals_needed
    }


class Panel:
    """Some people against some actions, in a fixed number of queries."""

    def __init__(self, people: Sequence[User], actions: Sequence[Action], config: Config) -> None:
        self.people = people
        self.actions = actions
        self.limits = {person.pk: limits_of(person, config) for person in people}

    def who_can(self, action: Action) -> list[User]:
        return [person for person in self.people if not self.why_not(person, action)]

    def given(self, action: Action) -> int:
        return len(self._approvers.get(action.id, ()))

    def used_in_a_day(self, person: User, currency: str) -> int:
        return self._by_day[person.pk, currency]

    def why_not(self, person: User, action: Action) -> Refusal | None:
        if person.pk in self._approvers.get(action.id, ()):
            return Forbidden(
                "already_approved", "You have approved this already. It needs someone else."
            )
        return self.unfit(person, action) or self._over_running_limits(person, action)

    def unfit(self, person: User, action: Action) -> Refusal | None:
        """The reasons that also void an approval already given."""
        if not person.decides:
            return Forbidden("cannot_decide", "Only an analyst or a senior can approve.")
        if person.pk == action.requested_by_id:
            return Forbidden("own_request", "You asked for this, so someone else approves it.")
        if person.pk == action.owner_id or (action.agent_id, person.pk) in self._behind_agents:
            return Forbidden(
                "own_agent",
                f"You own {action.agent_id} or issued its key, so you cannot approve its actions.",
            )
        if (action.agent_id, person.pk) in self._openers:
            return Forbidden(
                "own_agent",
                f"You gave someone a way to use {action.agent_id}, so you cannot approve its "
                "actions.",
            )
        if action.undo_of_id and person.pk == action.staged_by_id:
            return Forbidden("own_request", "You asked for this undo, so someone else approves it.")
        if lacks_role(person, action):
            return Forbidden("role_required", "A rule says that only a senior can approve this.")
        per_action = self.limits[person.pk].per_action
        if (money := action.money) and per_action is not None:
            most = Money.of(per_action.get(money.currency, 0), money.currency)
            if money.amount > most.amount:
                return Forbidden("over_limit", f"You can approve up to {most} in one action.")
            if (action.batch_total or 0) > most.amount:
                total = Money.of(action.batch_total or 0, money.currency)
                return Forbidden(
                    "over_limit", f"You can approve up to {most} at once, and the batch is {total}."
                )
        return None

    def past_limits(self, approval: Approval, action: Action) -> Refusal | None:
        """Whether it would have been refused, had the limits been what they are now."""
        limits = self.limits[approval.person.pk]
        if not action.money or limits == Limits(None, None):
            return None
        lately = Q(given_at__gt=approval.given_at - DAY)
        here = Q(action__target=action.target, action__customer=action.customer_id)
        wanted = {} if action.incoming else {"over_daily_limit": (limits.per_day, lately)}
        if action.target:
            wanted["over_limit"] = (limits.per_action, here & (lately | Q(action__state__in=OPEN)))
        up_to_it = self._counted().filter(
            person=approval.person,
            id__lte=approval.pk,
            action__currency=action.currency,
            action__incoming=action.incoming,
        )
        for code, (most, counted) in wanted.items():
            if most is not None:
                total = up_to_it.filter(counted).aggregate(sum=Sum("action__amount", default=0))
                if total["sum"] > most.get(action.currency, 0):
                    return Forbidden(code, "With your earlier approvals, it is over your limit.")
        return None

    def _over_running_limits(self, person: User, action: Action) -> Refusal | None:
        money, limits = action.money, self.limits[person.pk]
        if not money:
            return None
        if limits.per_action is not None:
            most = Money.of(limits.per_action.get(money.currency, 0), money.currency)
            before = self._by_target[
                person.pk, action.customer_id, action.target, money.currency, action.incoming
            ]
            if before + money.amount > most.amount:
                return Forbidden(
                    "over_limit",
                    f"You can approve up to {most} in one action, and you have already approved "
                    f"{Money.of(before, money.currency)} on {action.target}.",
                )
        if limits.per_day is not None and not action.incoming:
            most = Money.of(limits.per_day.get(money.currency, 0), money.currency)
            left = max(0, most.amount - self.used_in_a_day(person, money.currency))
            if money.amount > left:
                return Forbidden(
                    "over_daily_limit",
                    f"You can approve {most} in 24 hours, and "
                    f"{Money.of(left, money.currency)} of that is left.",
                )
        return None

    @cached_property
    def _approvers(self) -> dict[str, set[int]]:
        approvers: dict[str, set[int]] = {}
        for action_id, person_id in _APPROVERS(actions=[action.id for action in self.actions]):
            approvers.setdefault(action_id, set()).add(person_id)
        return approvers

    @cached_property
    def _keys(self) -> list[tuple[str, int | None, int | None, list[int]]]:
        return list(_ISSUERS_AND_OWNERS(agents=list({action.agent_id for action in self.actions})))

    @cached_property
    def _behind_agents(self) -> set[tuple[str, int | None]]:
        return {(agent, person) for agent, *people, _ in self._keys for person in people}

    @cached_property
    def _openers(self) -> set[tuple[str, int]]:
        return {(agent, person) for agent, _, _, openers in self._keys for person in openers}

    @cached_property
    def _by_day(self) -> Counter[tuple[object, ...]]:
        paid_out = self._counted().filter(given_at__gt=Now() - DAY, action__incoming=False)
        return self._sums(paid_out, "action__currency")

    @cached_property
    def _by_target(self) -> Counter[tuple[object, ...]]:
        """By customer and not by connector, since two connectors may lead to one provider."""
        approvals = self._counted().filter(
            Q(given_at__gt=Now() - DAY) | Q(action__state__in=OPEN),
            action__target__in={action.target for action in self.actions if action.target},
        )
        return self._sums(
            approvals, "action__customer", "action__target", "action__currency", "action__incoming"
        )

    def _counted(self) -> QuerySet[Approval]:
        return Approval.objects.filter(
            person__in=self.people, voided_at=None, action__state__in=HOLDING
        )

    @staticmethod
    def _sums(approvals: QuerySet[Approval], *by: str) -> Counter[tuple[object, ...]]:
        rows = approvals.values_list("person_id", *by).annotate(
            total=Sum("action__amount", default=0)
        )
        return Counter({tuple(row[:-1]): int(row[-1]) for row in rows})


def deciders() -> list[User]:
    people = User.objects.filter(is_active=True, roles__overlap=list(DECIDING_ROLES))
    return list(people.order_by("username"))
