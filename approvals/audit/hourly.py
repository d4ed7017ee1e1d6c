"""The hourly check: what is new since the last one, and once a day the whole log."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta

from django.db import connection
from django.db.models import Q

from approvals.audit import copies, tree_checks
from approvals.audit.findings import Broken, Contents, Verdict
from approvals.audit.keys import CannotSeal
from approvals.audit.live import check_log
from approvals.audit.notes import TreeHead
from approvals.audit.progress import Progress, keep_result, verifications
from approvals.audit.sealing import last_checkpoints, seal
from approvals.audit.snapshot import snapshot
from approvals.audit.transcript_versions import STORED, compare_transcripts
from approvals.audit.working_rows import compare_some_actions
from approvals.models import Action, Event
from approvals.models.audit import LogCheck
from approvals.runtime.clock import FULL_RUN_AFTER, database_now
from approvals.values.actors import SCHEDULER
from approvals.values.states import OPEN


def check_hourly() -> LogCheck:
    with suppress(CannotSeal):
        seal()
    start = Progress.stored()
    end = Progress.now(start.full_at) if start else None
    if not start or not end or _full_check_is_due(start, end):
        return check_log()
    # Before the snapshot, or a copy made meanwhile would seem to cover events that are missing.
    earlier = [start.head, end.head, *filter(None, [copies.newest_copy()])]
    try:
        with snapshot():
            verdict = _verify_since(start, earlier)
    except Broken as broken:
        verdict = Verdict(problem=str(broken))
    return keep_result(LogCheck.Kind.HOURLY, verdict, end, SCHEDULER)


def _full_check_is_due(start: Progress, end: Progress) -> bool:
    """Only a full check can clear a failure, or vouch for the step from one log to the next."""
    checks = verifications()
    return (
        LogCheck.Kind.VERIFY not in checks
        or not all(check.passed for check in checks.values())
        or end.head.log != start.head.log
        or not timedelta() <= database_now() - start.full_at < FULL_RUN_AFTER
    )


def plan_for_few_rows() -> None:
    """Until the transaction ends."""
    with connection.cursor() as cursor:
        # With these, PostgreSQL may choose to read a whole table to join a few new rows to it.
        cursor.execute("SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off")
        # Nor may it walk a whole index to give a cursor's first rows sooner: all of them are read.
        cursor.execute("SET LOCAL cursor_tuple_fraction = 1")


def _verify_since(start: Progress, earlier: Sequence[TreeHead]) -> Verdict:
    plan_for_few_rows()
    notes = last_checkpoints()
    heads = tree_checks.signed_heads(notes)
    contents = Contents(notes)
    if head := heads.get(start.head.log):
        tree_checks.check_tree(head, contents, start=start.tree())
    tree_checks.check_only_appended(earlier, heads)
    # Apart, so that each is one range of an index.
    for recent in (Q(id__gt=start.serial), Q(at__gte=start.at)):
        tree_checks.check_nothing_added(list(heads), recent)
    contents.finish()
    new = Event.objects.filter(leaf__log=start.head.log, leaf__index__gte=start.head.size)
    subjects = set(new.values_list("action_id", "type", "target"))
    compare_transcripts({target for _, type, target in subjects if type == STORED})
    # A row can change with no event. That matters most where money is still to be sent.
    lately = Q(state__in=OPEN) | Q(created_at__gte=start.at) | Q(finished_at__gte=start.at)
    ids = set(Action.objects.filter(lately).values_list("id", flat=True))
    ids |= {action_id for action_id, *_ in subjects if action_id}
    compare_some_actions(ids)
    note = f"New, changed and open actions compared with their events: {len(ids):,}."
    return Verdict(events=contents.events, erased_parts=contents.erased_parts, notes=[note])
