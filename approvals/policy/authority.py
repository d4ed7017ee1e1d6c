"""Who may approve an action, and why someone may not."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django.db.models import Q, Sum

from approvals.config.resolved import Config
from approvals.models import Action, Approval, User
from approvals.models.people import DECIDING_ROLES
from approvals.models.statements import ModelQuery, Query, Soon
from approvals.policy.quorum import Quorum, teams_counted
from approvals.policy.seats import Seat, seats_by_person
from approvals.policy.usage import DAY, Usage, counted, in_the_day_up_to
from approvals.policy.visibility import is_member, outside_queue
from approvals.values.errors import Conflict, Forbidden, Refusal
from approvals.values.money import Money
from approvals.values.states import OPEN, WAITING

Amounts = dict[str, int]

# What another seat may make up for.
_WRONG_SEAT = ("outside_queue", "role_required", "team_required")
_OF_THE_ABSENT = {
    "already_approved": "has approved it already",
    "cannot_decide": "can no longer decide",
    "own_agent": "stands behind its agent",
    "own_request": "asked for it",
    "own_edit": "edited it",
    "over_limit": "has too low a limit for it",
    "over_daily_limit": "has too little left of their daily limit",
}

_STANDING = "AND own.voided_at IS NULL ORDER BY own.id"
_GIVERS = ("person", "on_behalf_of")
_BEHIND = """
    SELECT agent.name, key.issued_by_id, agent.owner_id, agent.opened_by
    FROM approvals_agent agent LEFT JOIN approvals_agentkey key ON key.agent_id = agent.name
"""
# PostgreSQL plans `ANY` anew each time, so one action has statements of its own.
_APPROVALS_OF_ONE = ModelQuery(Approval, f"WHERE own.action_id = $1 {_STANDING}", related=_GIVERS)
_APPROVALS = ModelQuery(Approval, f"WHERE own.action_id = ANY($1) {_STANDING}", related=_GIVERS)
_BEHIND_ONE_AGENT = Query(f"{_BEHIND} WHERE agent.name = $1")
_BEHIND_AGENTS = Query(f"{_BEHIND} WHERE agent.name = ANY($1)")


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
    return {action.id for action in waiting if not panel.can_finish(action)}


class Panel:
    """Some people against some actions, in a fixed number of queries."""

    def __init__(
        self,
        people: Sequence[User],
        actions: Sequence[Action],
        config: Config,
        now: datetime | None = None,
    ) -> None:
        self.people, self.actions, self.config, self.now = people, actions, config, now
        self.limits = {person.pk: limits_of(person, config) for person in people}
        self._quorums: dict[str, Quorum] = {}

    def ask_ahead(self) -> Self:
        """Queue what every answer needs, so that it shares the next round trip."""
        _ = self._given, self._keys
        return self

    @cached_property
    def seats(self) -> dict[int, list[Seat]]:
        return seats_by_person(self.people, self.now)

    def limits_for(self, person: User) -> Limits:
        """Of one of the people, or of someone whom they cover."""
        return self.limits.get(person.pk) or limits_of(person, self.config)

    def who_can(self, action: Action) -> list[User]:
        return [person for person in self.people if not self.why_not(person, action)]

    def can_finish(self, action: Action) -> bool:
        """Deputies add nobody: whoever they stand in for could approve it too, and counts once."""
        able = [one.teams for one in self.people if not self.why_not_as(Seat(one), action)]
        return self.quorum(action).joined_by(*able).is_met

    def approvals_of(self, action: Action) -> list[Approval]:
        return self._approvals.get(action.id, [])

    def given(self, action: Action) -> int:
        return len(self.approvals_of(action))

    def quorum(self, action: Action) -> Quorum:
        if action.id not in self._quorums:
            given = self.approvals_of(action)
            self._quorums[action.id] = Quorum.of(action, map(teams_counted, given))
        return self._quorums[action.id]

    def used_in_a_day(self, person: User, currency: str) -> int:
        return self._usage.in_a_day(person, currency)

    def left_today(self, seat: Seat, currency: str) -> int | None:
        """None is no limit."""
        left = [
            max(0, per_day.get(currency, 0) - self.used_in_a_day(person, currency))
            for person in seat.people
            if (per_day := self.limits_for(person).per_day) is not None
        ]
        return min(left, default=None)

    def why_not(self, person: User, action: Action) -> Refusal | None:
        found = self.seat_for(person, action)
        return found if isinstance(found, Refusal) else None

    def seat_for(self, person: User, action: Action, holder: str = "") -> Seat | Refusal:
        """The first seat from which they can approve, or else that of the `holder` they name."""
        seats = [seat for seat in self.seats[person.pk] if holder in ("", seat.holder.username)]
        refusals = []
        for seat in seats:
            if not (refusal := self.why_not_as(seat, action)):
                return seat
            refusals.append(refusal)
        if not refusals:
            return Conflict("no_cover", f"You do not cover for {holder[:150]} now. Look again.")
        return next((each for each in refusals if each.code not in _WRONG_SEAT), refusals[0])

    def why_not_as(self, seat: Seat, action: Action) -> Refusal | None:
        for person in seat.people:
            if refusal := self._counted_already(person, action):
                return _said_of(person, seat, refusal)
        if refusal := self.unfit(seat, action):
            return refusal
        if not (quorum := self.quorum(action)).has_room_for(seat.holder.teams):
            return Forbidden("team_required", f"It still needs {quorum.still_needed}.")
        for person in seat.people:
            if refusal := self._over_running_limits(person, action):
                return _said_of(person, seat, refusal)
        return None

    def unfit(self, seat: Seat, action: Action) -> Refusal | None:
        """The reasons that also void an approval already given."""
        for person in seat.people:
            if refusal := self._barred(person, action):
                return _said_of(person, seat, refusal)
        if not is_member(seat.holder, action.queue, self.config):
            return outside_queue(action.queue, self.config)
        if lacks_role(seat.holder, action):
            return Forbidden("role_required", "A rule says that only a senior can approve this.")
        for person in seat.people:
            if refusal := self._too_large(person, action):
                return _said_of(person, seat, refusal)
        return None

    def past_limits(self, approval: Approval, action: Action) -> Refusal | None:
        """Whether it would have been refused, had the limits been what they are now."""
        people = Seat.of(approval).people if action.money else []
        return next(filter(None, (self._was_over(one, approval, action) for one in people)), None)

    def _counted_already(self, person: User, action: Action) -> Refusal | None:
        for approval in self.approvals_of(action):
            if person.pk in (approval.person_id, approval.on_behalf_of_id):
                by_deputy = f"{approval.person} has approved this for you."
                done = "You have approved this already." if approval.person == person else by_deputy
                return Forbidden("already_approved", f"{done} It needs someone else.")
        return None

    def _barred(self, person: User, action: Action) -> Refusal | None:
        if not person.decides:
            return Forbidden("cannot_decide", "Only an analyst or a senior can approve.")
        if person.pk == action.requested_by_id:
            return Forbidden("own_request", "You asked for this, so someone else approves it.")
        if person.pk in action.editors:
            return Forbidden("own_edit", "You edited this, so someone else approves it.")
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
        return None

    def _too_large(self, person: User, action: Action) -> Refusal | None:
        per_action = self.limits_for(person).per_action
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

    def _was_over(self, person: User, approval: Approval, action: Action) -> Refusal | None:
        limits, currency = self.limits_for(person), action.currency
        over = "With your earlier approvals, it is over your limit."
        if limits.per_day is not None and not action.incoming:
            used = in_the_day_up_to(approval, person, currency)
            if used > limits.per_day.get(currency, 0):
                return Forbidden("over_daily_limit", over)
        if limits.per_action is not None and action.target:
            on_target = counted(person).filter(
                Q(given_at__gt=approval.given_at - DAY) | Q(action__state__in=OPEN),
                id__lte=approval.pk,
                action__target=action.target,
                action__customer=action.customer_id,
                action__currency=currency,
                action__incoming=action.incoming,
            )
            total = on_target.aggregate(sum=Sum("action__amount", default=0))
            if total["sum"] > limits.per_action.get(currency, 0):
                return Forbidden("over_limit", over)
        return None

    def _over_running_limits(self, person: User, action: Action) -> Refusal | None:
        money, limits = action.money, self.limits_for(person)
        if not money:
            return None
        if limits.per_action is not None:
            most = Money.of(limits.per_action.get(money.currency, 0), money.currency)
            before = self._usage.on_target(person, action)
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
    def _usage(self) -> Usage:
        return Usage({seat.holder for seats in self.seats.values() for seat in seats}, self.actions)

    @cached_property
    def _given(self) -> Soon[Approval]:
        ids = [action.id for action in self.actions]
        return _APPROVALS_OF_ONE.once(*ids) if len(ids) == 1 else _APPROVALS(ids)

    @cached_property
    def _approvals(self) -> dict[str, list[Approval]]:
        approvals: dict[str, list[Approval]] = {}
        for approval in self._given.rows:
            approvals.setdefault(approval.action_id, []).append(approval)
        return approvals

    @cached_property
    def _keys(self) -> Soon[Any]:
        names = list({action.agent_id for action in self.actions})
        return _BEHIND_ONE_AGENT.once(*names) if len(names) == 1 else _BEHIND_AGENTS(names)

    @cached_property
    def _behind_agents(self) -> set[tuple[str, int | None]]:
        return {(agent, person) for agent, *people, _ in self._keys.rows for person in people}

    @cached_property
    def _openers(self) -> set[tuple[str, int]]:
        return {(agent, person) for agent, _, _, openers in self._keys.rows for person in openers}


def _said_of(person: User, seat: Seat, refusal: Refusal) -> Refusal:
    """A refusal speaks to the deputy, who must not take the other's bar or limit for their own."""
    if person != seat.absent:
        return refusal
    why = _OF_THE_ABSENT[refusal.code]
    return Forbidden(refusal.code, f"You cannot approve this for {person}, who {why}.")


def deciders() -> list[User]:
    people = User.objects.filter(is_active=True, roles__overlap=list(DECIDING_ROLES))
    return list(people.order_by("username"))
