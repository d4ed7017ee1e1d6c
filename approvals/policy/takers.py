"""Who may carry out by hand what was approved."""

from approvals.config.active import version
from approvals.config.resolved import Config
from approvals.models import Action, User
from approvals.policy.seats import Seat, seats_of
from approvals.policy.usage import involving
from approvals.policy.visibility import is_member, outside_queue
from approvals.values.errors import Forbidden

_WHAT_THEY_DID = {
    "own_request": "asked for this",
    "own_edit": "edited this",
    "own_approval": "approved this",
}


def needs_separate_taker(action: Action, config: Config) -> bool:
    """A rule that has applied to it goes on doing so, though the configuration drops it."""
    applied = {rule["name"] for rule in action.rules}
    numbers = {action.config_id, *(rule["version"] for rule in action.rules)}
    return any(
        rule.separate_taker and rule.name in applied
        for each in (config, *map(version, numbers))
        for rule in each.rules
    )


def why_not_take(person: User, action: Action, config: Config) -> Forbidden | None:
    if not person.decides:
        return Forbidden("cannot_decide", "Only an analyst or a senior can carry this out.")
    is_own_queue = is_member(person, action.queue, config)
    seats = [Seat(person)] if is_own_queue else seats_of(person)
    refusals = [
        _why_not_from(seat, action, config)
        for seat in seats
        if is_member(seat.holder, action.queue, config)
    ]
    if not refusals:
        return outside_queue(action.queue, config)
    return refusals[0] if all(refusals) else None


def _why_not_from(seat: Seat, action: Action, config: Config) -> Forbidden | None:
    """Cover opens nothing that the absent person could not take themself."""
    for person in seat.people:
        if code := _part_in(person, action, config):
            who = f"You cover for {person}, who" if person == seat.absent else "You"
            so = "and a rule asks that" if code == "own_approval" else "so"
            message = f"{who} {_WHAT_THEY_DID[code]}, {so} someone else carries it out."
            return Forbidden(code, message)
    return None


def _part_in(person: User, action: Action, config: Config) -> str | None:
    if person.pk == action.requested_by_id:
        return "own_request"
    if person.pk in action.editors:
        return "own_edit"
    if needs_separate_taker(action, config) and action.approvals.filter(involving(person)).exists():
        return "own_approval"
    return None
