"""A backtest as lines for a terminal."""

from collections.abc import Iterator

from django.template.defaultfilters import pluralize

from approvals.controls.backtest import Backtest
from approvals.controls.check_backtest import Results
from approvals.policy.tally import Tally
from approvals.values.money import Money


def backtest_lines(result: Backtest) -> Iterator[str]:
    yield _heading("Past actions", result.replayed)
    yield from _tally("Would have been denied", result.denied)
    yield from _tally("Would have needed more approvers", result.more_approvers)
    yield from _tally("Would have needed fewer approvers", result.fewer_approvers)
    yield from _tally(
        "Would have been applied unreviewed, though people rejected them",
        result.unreviewed_though_rejected,
    )
    for check in sorted(result.checks, key=lambda check: not check.is_new):
        yield f"\nCheck “{check.name}”" + (" (new or changed)" if check.is_new else "")
        for line in (
            *_results("rejection", check.rejected),
            *_results("approval", check.approved),
        ):
            yield f"  {line}"
    if result.checks:
        yield ""
        yield from _tally("Rejections that no check would have flagged", result.uncaught)


def _results(decision: str, results: Results) -> Iterator[str]:
    if not results.count:
        yield f"No past {decision} to try it on"
        return
    decisions = f"{results.count} {decision}{pluralize(results.count)}"
    yield from _tally(f"Would have flagged, of {decisions}", results.flagged)
    if results.not_judged.count:
        yield from _tally(f"Could not judge, of {decisions}", results.not_judged)


def _tally(title: str, tally: Tally) -> Iterator[str]:
    yield _heading(title, tally)
    for cause, count in tally.causes.most_common():
        yield f"  {count}: {cause}"
    if tally.max_examples is None:
        yield from (f"  {id}" for id in tally.examples)
    elif tally.examples:
        yield f"  such as {', '.join(tally.examples)}"


def _heading(title: str, tally: Tally) -> str:
    sums = ", ".join(str(Money.of(total, code)) for code, total in sorted(tally.sums.items()))
    return f"{title}: {tally.count}" + (f" ({sums})" if sums else "")
