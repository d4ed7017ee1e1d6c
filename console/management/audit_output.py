"""What `secondkey audit` prints and writes."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, tzinfo
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryFile
from typing import IO

from django.core.management import CommandError
from django.utils import timezone

from approvals.access.limits import in_words
from approvals.audit.findings import Verdict
from approvals.compliance.past_authority import AccessHistory
from approvals.compliance.past_teams import covers_at
from approvals.compliance.report import Report
from console.text import plain


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """An export that fails half-way leaves nothing that could pass for the whole."""
    try:
        if str(path) == "-" or (path.exists() and not path.is_file()):
            with _stream(path) as stream, TemporaryFile() as file:
                yield file
                file.seek(0)
                shutil.copyfileobj(file, stream)
            return
        path = _resolved(path)
        with NamedTemporaryFile(dir=path.parent, prefix=".secondkey-", delete=False) as draft:
            try:
                yield draft.file
                draft.flush()
                Path(draft.name).replace(path)
            finally:
                Path(draft.name).unlink(missing_ok=True)
    except OSError as error:
        raise CommandError(f"Cannot write {path}: {error.strerror}.") from None


def _resolved(path: Path) -> Path:
    try:
        return path.expanduser().resolve()
    except RuntimeError as error:  # no such user's home, or a loop of links
        raise CommandError(f"Cannot write {path}: {error}") from None


def _stream(path: Path) -> IO[bytes]:
    return open(sys.stdout.fileno(), "wb", closefd=False) if str(path) == "-" else path.open("wb")


def verdict_lines(verdict: Verdict) -> Iterator[str]:
    yield f"Intact. Events verified: {verdict.events:,}."
    if verdict.erased_parts:
        yield f"- Personal parts removed by a sealed erasure: {verdict.erased_parts:,}."
    yield from (f"- {note}" for note in verdict.notes)


def report_lines(report: Report, zone: tzinfo) -> Iterator[str]:
    def time(moment: datetime) -> str:
        return moment.astimezone(zone).isoformat(timespec="seconds")

    yield f"From {time(report.since)} up to {time(report.before)}"
    yield f"Irreversible actions sent: {report.effects:,}"
    for outcome, count in report.outcomes.most_common():
        yield f"  {outcome.replace('_', ' ')}: {count:,}"
    yield f"Settled by a person: {report.settled_by_hand:,}"
    for both, count in report.under_cover.most_common():
        yield f"Approved by {both}, under cover: {count:,}"
    yield f"Approved over a failed check: {report.over_failed_check:,}"
    for name, count in report.overruled():
        yield f"  {plain(name)}: {count:,}"
    yield f"Approved though a check could not be made: {report.over_uncheckable:,}"
    yield f"Paid: {', '.join(str(money) for _, money in sorted(report.sums.items())) or 'nothing'}"
    if report.received:
        yield f"Came in: {', '.join(str(money) for _, money in sorted(report.received.items()))}"
    yield f"Other findings of reconciliation that are open now: {report.other_findings:,}"
    yield f"Changes to the configuration, proposed, made or refused: {len(report.rule_changes):,}"
    for change in report.rule_changes:
        yield f"  {time(change.at)}  {plain(change.sentence)}"
    yield "\nExceptions  Control"
    for words, count in report.controls():
        yield f"{count:>10,}  {words}"
    for finding in report.exceptions:
        yield f"\n{time(finding.at)}  {finding.action_id}  {plain(finding.message)}"


def access_lines(history: AccessHistory) -> Iterator[str]:
    config = history.configuration()
    yield f"Configuration: {config.detail['version'] if config else 'none'}"
    yield "\nPeople"
    for person in history.people():
        roles = (", ".join(person.roles) or "no role") if person.active else "deactivated"
        roles += f"; in {', '.join(person.teams)}" if person.teams else ""
        limits = f"one action: {in_words(person.per_action)}; 24 hours: {in_words(person.per_day)}"
        yield f"  {person.name} ({roles}): {limits if person.decides else 'could not approve'}"
    for queue, teams in history.confined().items():
        yield f"  The queue {plain(queue)} was confined to {', '.join(teams)}"
    for cover in covers_at(history.until or timezone.now()):
        yield f"  {cover.deputy} covered for {cover.absent}"
    yield "\nAgents"
    for agent in history.agents():
        grants = "revoked" if agent.revoked else ", ".join(agent.grants) or "no grant"
        barred = f"; not to be approved by {', '.join(agent.barred)}" if agent.barred else ""
        users = f"; permitted to connect: {', '.join(agent.permitted)}" if agent.permitted else ""
        yield f"  {agent.name}: {grants}{users}{barred}"
