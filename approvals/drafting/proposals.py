"""One admin proposes a draft, and it comes into force when a second agrees to exactly that."""

from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from approvals.access import links, people
from approvals.access.second_admin import PATIENCE, other_admins
from approvals.audit.record import record
from approvals.config.definitions import fingerprint
from approvals.config.resolved import Config
from approvals.controls import configuration
from approvals.controls.console_changes import close
from approvals.controls.upstreams import path_of
from approvals.drafting import checking, drafts
from approvals.lifecycle import locks, pins
from approvals.lifecycle.enforcement import recheck_all
from approvals.lifecycle.locks import InForce
from approvals.models import Action, ConfigVersion, Drift, Role, User
from approvals.models.proposals import ConfigChange, ConfigProposal
from approvals.outbox.announce import announce_proposal
from approvals.values.errors import Conflict, Forbidden, Invalid, NotFound, Refusal
from approvals.values.redaction import mask

MAX_REASON_CHARACTERS = 1000

Outcome = ConfigProposal.Outcome


def propose(*, by: User, digest: str, reason: str) -> ConfigProposal:
    """`digest` is that of the draft as its page showed it."""
    reason = _reason(reason, "Say why, for the admin who is asked to agree.")
    with drafts.refusals_recorded(by):
        draft = drafts.draft_of(by)
        if drafts.is_empty(draft):
            raise Invalid("no_change", "Your draft changes nothing.")
        checking.resolved(draft)
        with _as_admin(by) as in_force:
            if not digest == draft.digest == drafts.draft_of(by).digest:
                raise Conflict("changed", "Your draft has changed meanwhile. Read it again.")
            _refuse_if_replaced(draft, in_force)
            proposal = ConfigProposal.objects.create(
                base=draft.base,
                text=draft.text,
                definitions=draft.definitions,
                reason=reason,
                proposed_by=by,
                proposed_at=in_force.now,
                expires_at=in_force.now + PATIENCE,
            )
            drafts.discard(by)
            _record(proposal)
            announce_proposal(in_force.config, in_force.now)
    return proposal


def agree(proposal_id: int, *, by: User, digest: str) -> ConfigVersion:
    """No upstream is asked: what is pinned is what both admins were shown."""
    with drafts.refusals_recorded(by, proposal=proposal_id):
        # Before the lock, which holds up every action, since a large file takes seconds.
        checked = _waiting(proposal_id)
        config = checking.resolved(checked)
        with _as_admin(by) as in_force:
            proposal = _waiting(proposal_id)
            if refusal := why_not(proposal, by):
                raise refusal
            if not digest == checked.digest == proposal.digest:
                raise Conflict(
                    "changed", "This is not the text that you were shown. Read it again."
                )
            _refuse_if_replaced(proposal, in_force)
            close(proposal, Outcome.AGREED, by=by.actor)
            _end_withholding(config, in_force)
            version = proposal.version = configuration.add_version(
                config,
                proposal.text,
                in_force,
                by=by.actor,
                file_name=path_of(proposal.base),
                proposed_by=proposal.proposed_by.username,
            )
            proposal.save(update_fields=["version"])
    recheck_all(Action.objects.all())
    return version


def decline(proposal_id: int, *, by: User, reason: str) -> None:
    reason = _reason(reason, "Say why you decline, so that it can be mended.")
    with drafts.refusals_recorded(by, proposal=proposal_id), _as_admin(by):
        proposal = _waiting(proposal_id)
        outcome = Outcome.WITHDRAWN if proposal.proposed_by == by else Outcome.DECLINED
        close(proposal, outcome, by=by.actor, answer=reason)


def withdraw(proposal_id: int, *, by: User) -> None:
    with drafts.refusals_recorded(by, proposal=proposal_id), _as_admin(by):
        proposal = _waiting(proposal_id)
        if proposal.proposed_by != by:
            raise Forbidden("not_yours", "Only its proposer can withdraw it. You can decline it.")
        close(proposal, Outcome.WITHDRAWN, by=by.actor)


def why_not(proposal: ConfigProposal, admin: User) -> Refusal | None:
    proposer = proposal.proposed_by
    if proposer == admin:
        return Forbidden("own_proposal", "You proposed this, so another admin must agree.")
    if not proposer.has_role(Role.ADMIN):
        return Conflict("no_longer_admin", f"{proposer.username} is no longer an admin.")
    for person in (admin, proposer):
        if links.one_admin_could_be(person):
            return Forbidden(
                "could_be_one_admin",
                f"The password of {person.username} was set through a link that one admin held "
                "alone, so these may not be two people. Reset their sign-in first, under People "
                f"or with “secondkey user password {person.username}”.",
            )
    return None


def can_be_agreed(proposal: ConfigProposal) -> bool:
    return any(not why_not(proposal, admin) for admin in other_admins(proposal.proposed_by))


def _reason(typed: str, if_empty: str) -> str:
    reason = mask(drafts.tidy(typed).strip())
    if not reason:
        raise Invalid("reason_required", if_empty)
    if len(reason) > MAX_REASON_CHARACTERS:
        raise Invalid("too_long", f"Say it in {MAX_REASON_CHARACTERS:,} characters at most.")
    return reason


def _record(proposal: ConfigProposal) -> None:
    new_pins = {
        connector: {name: fingerprint(operation) for name, operation in found.items()}
        for connector, found in checking.definitions_of(proposal).items()
    }
    detail = {
        "proposal": proposal.pk,
        "base": proposal.base_id,
        "digest": proposal.digest,
        "source": proposal.text,
        **({"pins": new_pins} if new_pins else {}),
    }
    personal = {"reason": proposal.reason}
    record("config.proposed", actor=proposal.proposed_by.actor, detail=detail, personal=personal)


def _waiting(proposal_id: int) -> ConfigProposal:
    found = ConfigProposal.objects.waiting().filter(pk=proposal_id).first()
    if not found:
        raise NotFound("not_waiting", "That proposal has been answered, overtaken or has lapsed.")
    return found


def _refuse_if_replaced(change: ConfigChange, in_force: InForce) -> None:
    if change.base_id != (number := in_force.config.number):
        raise Conflict(
            "configuration_changed",
            f"This was made on version {change.base_id}, and would undo version {number}.",
        )


def _end_withholding(config: Config, in_force: InForce) -> None:
    """A tool stays withheld unless what its upstream last said is what is pinned now."""
    for row in Drift.objects.all():
        before, tool = in_force.config.tools[row.tool].operation, config.tools.get(row.tool)
        after = tool.operation if tool and row.connector in tool.routes.values() else None
        if not (before and after and before.name == after.name) or fingerprint(after) == row.pin:
            pins.release(row, in_force)


@contextmanager
def _as_admin(by: User) -> Iterator[InForce]:
    """An admin who was removed a moment ago changes nothing."""
    with transaction.atomic():
        in_force = locks.begin_exclusive_change()
        if not people.find_person(by.username).has_role(Role.ADMIN):
            raise Forbidden("not_an_admin", "Only an admin can do this.")
        yield in_force
