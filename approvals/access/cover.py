"""Someone who is away names a deputy for a period. `policy.seats` says what that allows."""

from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from approvals.access.people import find_person, record_about
from approvals.lifecycle.locks import begin_exclusive_change
from approvals.models import Role, User
from approvals.models.cover import Cover
from approvals.values.errors import Conflict, Forbidden, Invalid, NotFound

# Anything longer is a change of role, which takes two admins.
LONGEST = timedelta(days=90)
FURTHEST_AHEAD = timedelta(days=366)
# So that the limits and teams that one person carries stay few enough to oversee.
MAX_COVERED_AT_ONCE = 10


def name_deputy(
    deputy_name: str, *, by: User, until: datetime, since: datetime | None = None
) -> Cover:
    """Only the person themself can lend their place. With no `since`, it begins now."""
    with transaction.atomic():
        now = begin_exclusive_change().now
        absent, deputy = User.objects.get(pk=by.pk), find_person(deputy_name)
        since = max(since or now, now)
        _check_people(absent, deputy)
        _check_period(since, until, now)
        _check_overlap(absent, deputy, since, until)
        cover = Cover.objects.create(absent=absent, deputy=deputy, starts_at=since, ends_at=until)
        deputy.deputy_until = max(until, deputy.deputy_until or until)
        deputy.save(update_fields=["deputy_until"])
        period = {"starts_at": since.isoformat(), "ends_at": until.isoformat()}
        record_about(absent, "cover.named", by=absent, cover=cover.pk, deputy=str(deputy), **period)
    return cover


def end_cover(cover_id: int, *, by: User) -> Cover:
    """Either of the two can, and so can an admin. Approvals already given under it stand."""
    with transaction.atomic():
        now = begin_exclusive_change().now
        covers = Cover.objects.select_related("absent", "deputy")
        if not User.objects.get(pk=by.pk).has_role(Role.ADMIN):
            covers = covers.filter(Q(absent=by) | Q(deputy=by))
        if not (cover := covers.filter(pk=cover_id).first()):
            raise NotFound("not_found", "You have no such cover.")
        if not cover.ended_at and cover.ends_at > now:
            cover.ended_at = now
            cover.save(update_fields=["ended_at"])
            detail = {"cover": cover.pk, "deputy": cover.deputy.username}
            record_about(cover.absent, "cover.ended", by=by, **detail)
    return cover


def not_over() -> QuerySet[Cover]:
    """Those that are running or yet to begin, soonest first."""
    covers = Cover.objects.filter(ended_at=None, ends_at__gt=timezone.now())
    return covers.select_related("absent", "deputy").order_by("starts_at", "id")


def _check_people(absent: User, deputy: User) -> None:
    if not absent.decides:
        raise Forbidden("cannot_decide", "Only an analyst or a senior can name a deputy.")
    if deputy == absent:
        raise Invalid("invalid_deputy", "Choose someone other than yourself.")
    if not deputy.decides:
        raise Invalid("invalid_deputy", f"{deputy} is not an active analyst or senior.")


def _check_period(since: datetime, until: datetime, now: datetime) -> None:
    if until <= since:
        raise Invalid("invalid_period", "Cover must end after it begins, and not in the past.")
    # A change of the clocks adds an hour to some periods.
    if (until - since - timedelta(hours=1)) > LONGEST:
        raise Invalid(
            "invalid_period",
            f"Cover lasts at most {LONGEST.days} days. For longer, ask an admin to change roles "
            "and teams.",
        )
    if since > now + FURTHEST_AHEAD:
        raise Invalid("invalid_period", "Cover can be arranged at most a year ahead.")


def _check_overlap(absent: User, deputy: User, since: datetime, until: datetime) -> None:
    overlapping = not_over().filter(starts_at__lt=until, ends_at__gt=since)
    if other := overlapping.filter(absent=absent).first():
        raise Conflict(
            "already_covered",
            f"{other.deputy} already covers for you in part of that period. End that cover first.",
        )
    if overlapping.filter(deputy=deputy).count() >= MAX_COVERED_AT_ONCE:
        raise Conflict(
            "covers_too_many",
            f"{deputy} already covers for {MAX_COVERED_AT_ONCE} people then. Choose someone else.",
        )
