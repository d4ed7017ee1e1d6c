"""Claims, notes and presence. They tell colleagues who has what, and never block a decision."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from approvals.audit.record import record
from approvals.config.active import active
from approvals.lifecycle.refusals import typed_text
from approvals.models import Action, Remark, Role, User
from approvals.models.people import DECIDING_ROLES
from approvals.models.presence import Presence
from approvals.policy.visibility import may_work_on, require_access
from approvals.values.errors import Conflict, Forbidden, Invalid, NotFound
from approvals.values.states import OPEN

CLAIM_LASTS = timedelta(minutes=30)
ASSIGNMENT_LASTS = timedelta(hours=8)
PRESENCE_LASTS = timedelta(seconds=15)


def holder(action: Action) -> User | None:
    """Who has the action now. A lapsed claim, or one by someone who has left, is no claim."""
    lapsed = not action.assigned_until or action.assigned_until <= timezone.now()
    if lapsed or not is_workable(action) or not action.assignee or not action.assignee.decides:
        return None
    is_shut_out = action.queue and not may_work_on(action.assignee, action.queue, active())
    return None if is_shut_out else action.assignee


def free_for(person: User) -> Q:
    """The actions whose `holder` is this person or nobody."""
    colleagues = User.objects.filter(is_active=True, roles__overlap=list(DECIDING_ROLES))
    held = Q(assignee__in=colleagues.exclude(pk=person.pk), assigned_until__gt=timezone.now())
    return ~(held & (Q(state__in=OPEN) | ~Q(attention="")))


def is_workable(action: Action) -> bool:
    return action.is_open or bool(action.attention)


def claim(action_id: str, *, by: User) -> None:
    with transaction.atomic():
        action = _lock_workable(action_id, by)
        if (other := holder(action)) and other != by:
            raise Conflict("claimed", f"{other.username} has this. A senior can reassign it.")
        _hand_to(by, action, CLAIM_LASTS, "action.claimed", by)


def assign(action_id: str, *, to: str, by: User) -> None:
    if not by.has_role(Role.SENIOR):
        raise Forbidden("senior_only", "Only a senior can reassign an action.")
    person = User.objects.filter(username=to).first()
    if not person or not person.decides:
        raise Invalid("cannot_decide", "Choose an active analyst or senior.")
    with transaction.atomic():
        action = _lock_workable(action_id, by)
        if not may_work_on(person, action.queue, active()):
            raise Invalid("outside_queue", f"{person} is in no team of the queue {action.queue}.")
        _hand_to(person, action, ASSIGNMENT_LASTS, "action.assigned", by)


def release(action_id: str, *, by: User) -> None:
    with transaction.atomic():
        action = _lock(action_id, by)
        if not (person := holder(action)):
            return
        if person != by and not by.has_role(Role.SENIOR):
            raise Forbidden("not_yours", f"Only {person.username} or a senior can release this.")
        Action.objects.filter(pk=action.pk).update(assignee=None, assigned_until=None)
        record("action.unclaimed", actor=by.actor, action=action, detail={"person": str(person)})


def add_note(action_id: str, *, by: User, text: str) -> None:
    """A note is for colleagues and auditors. The agent never sees it."""
    text = typed_text(text, "note", missing="Write the note first.")
    with transaction.atomic():
        action = _lock(action_id, by)
        Remark.objects.create(
            action=action, kind=Remark.Kind.NOTE, author=by, text=text, created_at=timezone.now()
        )
        record("action.noted", actor=by.actor, action=action, personal={"note": text})


def mark_present(action: Action, person: User) -> None:
    Presence.objects.bulk_create(
        [Presence(person=person, action_id=action.pk, seen_at=timezone.now())],
        update_conflicts=True,
        unique_fields=["person"],
        update_fields=["action_id", "seen_at"],
    )


def others_present(action: Action, person: User) -> list[str]:
    here = Presence.objects.filter(action_id=action.pk, seen_at__gt=timezone.now() - PRESENCE_LASTS)
    return sorted(here.exclude(person=person).values_list("person__username", flat=True))


def _lock(action_id: str, by: User) -> Action:
    if not by.decides:
        raise Forbidden("cannot_decide", "Only an analyst or a senior can work on an action.")
    action = Action.objects.select_for_update(no_key=True).filter(pk=action_id).first()
    if not action:
        raise NotFound("not_found", "There is no such action.")
    require_access(by, action)
    return action


def _lock_workable(action_id: str, by: User) -> Action:
    action = _lock(action_id, by)
    if not is_workable(action):
        raise Conflict("finished", "This action is finished, so there is nothing to claim.")
    return action


def _hand_to(person: User, action: Action, lasts: timedelta, event: str, by: User) -> None:
    until = timezone.now() + lasts
    Action.objects.filter(pk=action.pk).update(assignee=person, assigned_until=until)
    detail = {"person": person.username, "until": until.isoformat()}
    record(event, actor=by.actor, action=action, detail=detail)
