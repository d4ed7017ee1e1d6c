"""Approvals that came with a batch, checked against the log's record of that one decision."""

from collections import Counter
from collections.abc import Iterator

from approvals.compliance.effects import Effect, people_of
from approvals.compliance.past_authority import AccessHistory
from approvals.models import Event
from approvals.values.money import Money


class BatchHistory:
    """A worker gives each row its approval, so the person's own event has to be there too."""

    def __init__(self, history: AccessHistory) -> None:
        self._history = history
        given = Event.objects.filter(type="batch.approved")
        self._decisions = {(event.target, event.detail["decision"]): event for event in given}
        self._uses: Counter[int] = Counter()

    def faults(self, effect: Effect) -> Iterator[tuple[str, str]]:
        for approval in effect.approvals:
            if approval.detail.get("batch") and (fault := self._not_covered(approval)):
                yield "batch", fault
            yield from self._over_limit(approval, effect.money)

    def _not_covered(self, approval: Event) -> str:
        name, batch = approval.actor, approval.detail["batch"]
        decision = self._decisions.get((batch, approval.detail["decision"]))
        if not decision or decision.actor != name or decision.id > approval.id:
            return f"The log shows no decision of {name} to approve the batch {batch}."
        self._uses[decision.id] += 1
        if self._uses[decision.id] > (rows := decision.detail["rows"]):
            return f"The decision of {name} on {batch} was used for more rows than its {rows:,}."
        return ""

    def _over_limit(self, approval: Event, money: Money | None) -> Iterator[tuple[str, str]]:
        if not money or not (amount := approval.detail.get("batch_total")):
            return
        for name in people_of(approval):
            person = self._history.person(name, approval.id)
            if not person or person.per_action is None:
                continue
            if amount > (limit := person.per_action.get(money.currency, 0)):
                total, most = (Money(n, money.currency, money.exponent) for n in (amount, limit))
                yield "action_limit", f"Its batch came to {total}, and {name}'s limit was {most}."
