"""Long text before and after, line by line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from console.text import inert
from console.views.review.showing.differences import Mark, Run, aligned, words_of
from console.views.review.showing.scalars import fold

CONTEXT_LINES = 2
NO_CHANGE = "No change"


class Line(NamedTuple):
    mark: Mark
    html: str


@dataclass(frozen=True)
class TextChange:
    label: str
    html: str
    # In a few words: what the marks add up to.
    summary: str
    notes: list[str]
    is_code: bool


def text_change(label: str, before: str, after: str, *, is_code: bool) -> TextChange:
    old, new = (text.replace("\r\n", "\n").split("\n") if text else [] for text in (before, after))
    runs, is_exact = aligned(old, new)
    parts = [
        _unchanged(run.after, is_first=place == 0, is_last=place == len(runs) - 1)
        if run.is_same
        else _html(list(_replaced(run)))
        for place, run in enumerate(runs)
    ]
    differing = [run for run in runs if not run.is_same]
    added = sum(len(run.after) for run in differing)
    removed = sum(len(run.before) for run in differing)
    notes = []
    if not is_exact:
        notes.append("It is too long to compare line by line, so some marked lines may be alike.")
    if before != after and (not differing or ("\r\n" in before) != ("\r\n" in after)):
        notes.append("The line endings differ, which is not marked.")
    summary = f"{added:,} line{'s' * (added != 1)} added, {removed:,} removed"
    html = format_html_join("", "{}", ((part,) for part in parts))
    return TextChange(label, html, NO_CHANGE if before == after else summary, notes, is_code)


def _unchanged(texts: Sequence[str], *, is_first: bool, is_last: bool) -> str:
    lines = [Line(Mark.UNCHANGED, inert(text)) for text in texts]
    start, end = CONTEXT_LINES * (not is_first), len(lines) - CONTEXT_LINES * (not is_last)
    if end - start < 2:
        return _html(lines)
    folded = fold(f"{end - start:,} unchanged lines", _html(lines[start:end]))
    return format_html("{}{}{}", _html(lines[:start]), folded, _html(lines[end:]))


def _replaced(run: Run) -> Iterator[Line]:
    old, new = list(map(inert, run.before)), list(map(inert, run.after))
    if len(old) == len(new):
        for place, (was, now) in enumerate(zip(run.before, run.after, strict=True)):
            words, _ = aligned(words_of(was), words_of(now))
            # Between lines that share little, marking words only adds noise.
            if 2 * sum(len("".join(w.after)) for w in words if w.is_same) >= min(
                len(was), len(now)
            ):
                old[place], new[place] = _words(words, 0, "del"), _words(words, 1, "ins")
    yield from (Line(Mark.REMOVED, html) for html in old)
    yield from (Line(Mark.ADDED, html) for html in new)


def _words(runs: list[Run], side: int, tag: str) -> SafeString:
    def shown(run: Run) -> str:
        text = inert("".join(run.after if side else run.before))
        return text if run.is_same or not text else format_html("<{0}>{1}</{0}>", tag, text)

    return format_html_join("", "{}", ((shown(run),) for run in runs))


def _html(lines: Sequence[Line]) -> str:
    """The stylesheet draws each line's sign, so that copying the text leaves it out."""
    return format_html_join(
        "",
        '<div class="line {}"><span class="visually-hidden">{}</span>{}</div>',
        (
            (mark, "" if mark == Mark.UNCHANGED else f"{mark.capitalize()}: ", html)
            for mark, html in lines
        ),
    )
