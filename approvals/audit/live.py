"""Verifies the whole log where it lies, in the database, and the working rows against it."""

from collections.abc import Sequence
from contextlib import suppress

from approvals.audit import copies, tree_checks
from approvals.audit.compared_rollups import compare_rollups, mend_rollups
from approvals.audit.findings import Broken, Contents, Verdict, check_reach
from approvals.audit.keys import CannotSeal
from approvals.audit.notes import TreeHead
from approvals.audit.progress import Progress, keep_result
from approvals.audit.sealing import last_checkpoints, seal
from approvals.audit.snapshot import snapshot
from approvals.audit.transcript_versions import compare_transcripts
from approvals.audit.working_rows import compare_actions
from approvals.models.audit import LogCheck
from approvals.values.actors import SCHEDULER, Actor


def check_log(*, by: Actor = SCHEDULER) -> LogCheck:
    """Verify the log, and keep the result for the console and in the log itself."""
    # Rows are compared with waiting events too, and only sealing tells a forged one of those.
    with suppress(CannotSeal):
        seal()
    start, end = Progress.stored(), Progress.now()
    verdict = verify_log([place.head for place in (start, end) if place])
    result = keep_result(LogCheck.Kind.VERIFY, verdict, end, by)
    mend_rollups(verdict.problem)
    return result


def verify_log(earlier: Sequence[TreeHead] = ()) -> Verdict:
    """The log must also have grown from each of the `earlier` checkpoints."""
    # Before the snapshot, or a copy made meanwhile would seem to cover events that are missing.
    copied = copies.newest_copy()
    try:
        with snapshot():
            return _verify(copied, earlier)
    except Broken as broken:
        return Verdict(problem=str(broken))


def _verify(copied: TreeHead | None, earlier: Sequence[TreeHead]) -> Verdict:
    notes = last_checkpoints()
    heads = tree_checks.signed_heads(notes)
    contents = Contents(notes)
    problems = []
    # Each log by itself, so that an old fault does not hide a new one.
    for head in heads.values():
        try:
            tree_checks.check_tree(head, contents, copied)
        except Broken as broken:
            problems.append(str(broken))
    if problems:
        raise Broken(" ".join(problems))
    tree_checks.check_nothing_added(list(heads))
    contents.finish()
    verdict = Verdict(events=contents.events, erased_parts=contents.erased_parts)
    # Once a restore has closed its log, a copy may rightly be ahead of it.
    if copied and copied.log >= max(heads, default=0):
        check_reach(copied, heads)
        verdict.notes.append("They agree with the last checkpoint copied outside the database.")
    tree_checks.check_only_appended(earlier, heads)
    compare_transcripts()
    if actions := compare_actions():
        verdict.notes.append(
            f"Actions compared with their events: {actions:,}. What was asked, the amounts, "
            "approvals, states and outcomes in the working tables agree with the log."
        )
    compare_rollups()
    return verdict
