"""A transcript's turns as inert text, with a write's values marked."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from django.utils.html import escape
from django.utils.safestring import mark_safe

from approvals.audit.transcript_versions import Message
from console.text import plain
from console.views.review.conversation.mentions import Mention

MAX_MARKS = 2000
# A longer turn is folded, so that a system prompt or a tool's reply does not bury the talk.
MAX_UNFOLDED_CHARACTERS = {"user": 4000, "assistant": 4000, "tool": 400, "system": 400}
_SPEAKERS = {"user": "User", "assistant": "Agent", "tool": "Tool", "system": "System"}
_EXCERPT_CHARACTERS = 120
# Models write **bold**. It may hold whole highlights, and a masked card's stars are left alone.
_BOLD = re.compile(r"(?<![*\w])\*\*(?!\s)((?:[^*<\n]|<mark>[^*<]*</mark>)+)(?<!\s)\*\*(?![*\w])")


@dataclass(frozen=True)
class Turn:
    role: str
    text: str
    html: str
    marks: int

    @property
    def speaker(self) -> str:
        return _SPEAKERS[self.role]

    @property
    def excerpt(self) -> str:
        """Empty unless it is folded."""
        is_long = len(self.text) > MAX_UNFOLDED_CHARACTERS[self.role]
        return plain(self.text[:_EXCERPT_CHARACTERS]) if is_long else ""


def turns_of(messages: Sequence[Message], mentions: Sequence[Mention] = ()) -> list[Turn]:
    """Marked from the end backwards, since the last turns matter most."""
    longest_first = sorted(mentions, key=lambda mention: -len(mention.text))
    # The look behind spares trying every value in the middle of each word.
    either = "|".join(mention.pattern for mention in longest_first)
    pattern = re.compile(f"(?<![A-Za-z0-9])(?:{either})" if either else "(?!)", re.IGNORECASE)
    turns, left = [], MAX_MARKS
    for message in reversed(messages):
        text = message["text"].strip()
        found = [match.span() for match in islice(pattern.finditer(text), left)]
        left -= len(found)
        html = _marked(text, found)
        if message["role"] == "assistant":
            html = _BOLD.sub(r"<strong>\1</strong>", html)
        turns.append(Turn(message["role"], text, mark_safe(html), len(found)))
    return turns[::-1]


def _marked(text: str, spans: list[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, stop in spans:
        parts += [_inert(text[done:start]), "<mark>", _inert(text[start:stop]), "</mark>"]
        done = stop
    return "".join([*parts, _inert(text[done:])])


def _inert(text: str) -> str:
    """Hidden characters become plain codes: an element for each could fill a browser's memory."""
    return escape(plain(text))
