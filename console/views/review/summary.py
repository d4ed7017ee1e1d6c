"""An agent's summary, readable and inert: it can make text bold, but no link and no image."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import mark_safe
from pydantic_core import from_json

from console.text import inert
from console.views.review.values import Reader

LONG_LINES = 14
LONG_GUIDANCE_LINES = 6
_LINE_WIDTH = 100
_GUIDANCE_WIDTH = 48
# Applied to text that is already escaped. None of them can match inside a tag that `inert` adds.
_MARKS = [
    (re.compile(r"^#{1,6} +(.+)$", re.MULTILINE), r"<b>\1</b>"),
    (re.compile(r"(?<![*\w])\*\*([^*\s][^*\n]{0,300})\*\*"), r"<b>\1</b>"),
    (re.compile(r"`([^`\n]{1,300})`"), r"<code>\1</code>"),
    (re.compile(r"^( {0,12})[-*] +", re.MULTILINE), r"\1• "),
    (re.compile(r"\n{3,}"), "\n\n"),
]


def readable(summary: str) -> str:
    content, whole = _unwrapped(summary)
    shown = _marked_up(content) if isinstance(content, str) else Reader().show("", content)
    return (
        shown if whole else format_html('{}<p class="hint">The summary breaks off here.</p>', shown)
    )


def _marked_up(content: str) -> str:
    text = str(inert("\n".join(line.rstrip(" \t\r") for line in content.strip().split("\n"))))
    for mark, markup in _MARKS:
        text = mark.sub(markup, text)
    return format_html('<div class="prose">{}</div>', mark_safe(text))


def guidance(text: str) -> dict[str, Any]:
    """The team's own words take the same marks, in a narrower column."""
    lines = sum(1 + len(line) // _GUIDANCE_WIDTH for line in text.split("\n"))
    return {"html": _marked_up(text), "is_long": lines > LONG_GUIDANCE_LINES}


def is_long(summary: str) -> bool:
    lines = summary.replace("\\n", "\n").split("\n")
    return sum(1 + len(line) // _LINE_WIDTH for line in lines) > LONG_LINES


def _unwrapped(summary: str) -> tuple[Any, bool]:
    """Models often wrap their words in JSON, and that in a code fence. Also says if it is whole."""
    bare = summary.strip().removeprefix("```json").strip("`").strip()
    if bare.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            content, whole = _parsed(bare)
            if isinstance(content, dict) and content.keys() in ({"message"}, {"summary"}, {"text"}):
                return next(iter(content.values())), whole
            if content:
                return content, whole
    return summary, True


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("one value of a repeated key would go unshown")
    return dict(pairs)


def _parsed(text: str) -> tuple[Any, bool]:
    # Numbers stay as they were written: nothing says that an agent's are minor units.
    load = partial(
        json.loads, parse_int=str, parse_float=str, strict=False, object_pairs_hook=_object
    )
    try:
        return load(text), True
    except json.JSONDecodeError as error:
        # A model that ran out of tokens. After any other fault, words could go unshown.
        if error.pos < len(text) and not error.msg.startswith("Unterminated string"):
            raise
        return load(json.dumps(from_json(text, allow_partial="trailing-strings"))), False
