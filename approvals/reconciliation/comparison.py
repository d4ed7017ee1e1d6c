"""One provider's list against our actions. It asks for look-ups, and stores no finding."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from itertools import islice

from django.db.models import Q, QuerySet

from approvals.connectors.protocol import ProviderEffect
from approvals.lifecycle.sending import recovery
from approvals.models import Action
from approvals.models.reconciliation import Finding
from approvals.values.actors import Actor
from approvals.values.errors import Busy
from approvals.values.money import Money
from approvals.values.redaction import storable_text
from approvals.values.states import State

RECONCILER = Actor("system", "reconciliation")
# A card refund can fail up to 30 days after it succeeded.
PERIOD = timedelta(days=35)
# The provider's clock is not ours, so its list is read a little beyond the period.
CLOCK_MARGIN = timedelta(minutes=10)
BATCH = 500
MAX_ACTIONS_POLLED = 500


@dataclass
class Comparison:
    connector: str
    tool: str
    since: datetime
    until: datetime
    started_at: datetime
    # The tool's connectors now. An action of any other may be this one's, from before a renaming.
    in_use: Collection[str]
    hourly: bool = False

    listed: int = 0
    updated: int = 0
    # Unsaved, by subject.
    findings: dict[str, Finding] = field(default_factory=dict)
    # Subjects that were compared, so that an earlier finding about one may be resolved.
    examined: set[str] = field(default_factory=set)
    # Subjects whose amount or payment at the provider is not the approved one.
    altered: set[str] = field(default_factory=set)
    # Every reference in the list, and the subjects of earlier findings that have left it.
    seen: set[str] = field(default_factory=set)
    unlisted: set[str] = field(default_factory=set)
    # Whose the findings' targets are, where the list says so.
    customers: dict[str, str] = field(default_factory=dict)
    # Why look-ups stopped, if they did.
    unanswered: str = ""
    # An action from before the period has an effect in it, and relies on another.
    paid_earlier_too: bool = False
    _references: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def against(self, effects: Iterable[ProviderEffect]) -> None:
        for batch in _batches(map(_storable, effects)):
            # Read after the provider's page, so an effect's action is always there to be found.
            named = Q(id__in=[effect.action_id for effect in batch if effect.action_id])
            cited = Q(reference__in=[effect.reference for effect in batch]) & ~Q(reference="")
            here, retired = Q(connector=self.connector), ~Q(connector__in=self.in_use)
            actions = list(self._of_the_tool().filter(named & (here | retired) | cited & here))
            by_id = {action.id: action for action in actions}
            by_reference = {a.reference: a for a in actions if a.connector == self.connector}
            for effect in batch:
                self.seen.add(effect.reference)
                action = by_id.get(effect.action_id or "") or by_reference.get(effect.reference)
                if effect.reference not in self.examined:
                    self.listed += 1
                    self._compare(effect, action)
        self._find_missing()

    def standing(self) -> QuerySet[Finding]:
        return Finding.objects.filter(connector=self.connector, tool=self.tool, resolved_at=None)

    def poll(self, after: str) -> str:
        """Without a list, only look-ups show a late failure. Gives the id to go on after."""
        paid = list(self._paid().filter(id__gt=after).order_by("id")[:MAX_ACTIONS_POLLED])
        for action in paid:
            self._look_up(action)
            if self.unanswered:
                return action.id
        return paid[-1].id if len(paid) == MAX_ACTIONS_POLLED else ""

    def _compare(self, effect: ProviderEffect, action: Action | None) -> None:
        if action and action.state == State.EXECUTING:
            return
        self.examined |= {effect.reference, *([action.id] if action else [])}
        if effect.status == "failed" and not (action and _is_about(effect, action)):
            return
        if action is None:
            self._note(Finding.Kind.UNAPPROVED, effect, None, _origin(effect))
        elif action.state not in recovery.MAY_HAVE_GONE_OUT:
            kind = Finding.Kind.DIFFERS if action.state == "approved" else Finding.Kind.UNAPPROVED
            self._note(kind, effect, action, f"Its action is {action.state} and was not sent.")
        elif effect.status != "failed" and self._is_repeat(effect, action):
            message = "The provider has carried out this one action more than once."
            self._note(Finding.Kind.REPEATED, effect, action, message)
        elif differences := self._differences(effect, action):
            self._note(Finding.Kind.DIFFERS, effect, action, " ".join(differences))

    def _is_repeat(self, effect: ProviderEffect, action: Action) -> bool:
        if action.reference not in ("", effect.reference):
            self.paid_earlier_too |= (action.first_sent_at or self.since) <= self.since
        self._references[action.id].add(effect.reference)
        return len(self._references[action.id]) > 1

    def _differences(self, effect: ProviderEffect, action: Action) -> list[str]:
        found = []
        if effect.status != action.state:
            action = self._look_up(action)
            # If the action moved during this run, the list may be the older word.
            if effect.status != action.state and action.updated_at < self.started_at:
                found.append(f"It is {effect.status} there and {action.state} here.")
        theirs = (effect.amount, effect.currency or action.currency)
        if effect.amount is not None and theirs != (action.amount, action.currency):
            there = _in_words(effect.amount, theirs[1])
            found.append(f"The provider has {there}, and {action.money} was approved.")
            self.altered.add(effect.reference)
        if effect.target not in ("", action.target):
            found.append(f"The provider has it on {effect.target}, not {action.target}.")
            self.altered.add(effect.reference)
        return found

    def _find_missing(self) -> None:
        # One that changed during the run may have come too late for the list.
        settled = self._paid().filter(updated_at__lte=min(self.until, self.started_at))
        absent = set(settled.values_list("id", flat=True)) - self.examined
        for action in self._ours().filter(id__in=absent).order_by("created_at"):
            # Some providers drop a refund from their list when it fails.
            action = self._look_up(action)
            self.examined.add(action.id)
            if action.state in (State.SUCCEEDED, State.SUBMITTED):
                effect = ProviderEffect(
                    action.id, action.id, action.target, action.amount, action.currency, "failed"
                )
                message = f"It is {action.state} here, and the provider does not list it."
                effect = replace(effect, created_at=action.first_sent_at)
                self._note(Finding.Kind.MISSING, effect, action, message)
        # Nothing is missing of an action that has since failed.
        missed = self.standing().filter(kind=Finding.Kind.MISSING, action__state=State.FAILED)
        self.examined.update(missed.values_list("subject", flat=True))

    def _look_up(self, action: Action) -> Action:
        if self.unanswered:
            return action
        try:
            fresh = recovery.look_up(action.id, by=RECONCILER)
        except Busy as busy:
            self.unanswered = busy.message
            return action
        self.updated += fresh.state != action.state
        return fresh

    def _ours(self) -> QuerySet[Action]:
        return self._of_the_tool().filter(connector=self.connector)

    def _of_the_tool(self) -> QuerySet[Action]:
        return Action.objects.filter(tool=self.tool).defer(
            "facts", "staged_facts", "warnings", "rules"
        )

    def _paid(self) -> QuerySet[Action]:
        recently = Q(state=State.SUCCEEDED, finished_at__gte=self.since) | Q(state=State.SUBMITTED)
        return self._ours().filter(recently, first_sent_at__range=(self.since, self.until))

    def _note(self, kind: str, effect: ProviderEffect, action: Action | None, message: str) -> None:
        if effect.customer:
            self.customers[effect.target] = effect.customer
        self.findings[effect.reference] = Finding(
            connector=self.connector,
            tool=self.tool,
            kind=kind,
            subject=effect.reference,
            action=action,
            target=effect.target,
            amount=effect.amount,
            currency=effect.currency or "",
            happened_at=effect.created_at,
            message=message,
        )


def _is_about(failed: ProviderEffect, action: Action) -> bool:
    """A failed effect moved no money. It matters only if it is the one the action relies on."""
    sent = action.state in recovery.MAY_HAVE_GONE_OUT
    return sent and action.reference in ("", failed.reference)


def _origin(effect: ProviderEffect) -> str:
    if effect.action_id:
        return (
            f"It names the action {effect.action_id}, which is not in this database. "
            "It may come from another install, or from after the backup that was restored."
        )
    return "It was made at the provider, outside Secondkey."


def _in_words(amount: int, currency: str) -> str:
    try:
        return str(Money.of(amount, currency))
    except ValueError:
        return f"{amount} minor units of {currency}"


def _storable(effect: ProviderEffect) -> ProviderEffect:
    return replace(
        effect,
        reference=storable_text(effect.reference),
        action_id=effect.action_id and storable_text(effect.action_id),
        target=storable_text(effect.target),
        customer=storable_text(effect.customer),
    )


def _batches(effects: Iterator[ProviderEffect]) -> Iterator[list[ProviderEffect]]:
    while batch := list(islice(effects, BATCH)):
        yield batch
