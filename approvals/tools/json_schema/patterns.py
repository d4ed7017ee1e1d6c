"""`pattern`, with the meaning that ECMA-262 gives it, and at a bounded cost.

RE2 matches in linear time, but has no look-around or back-references. Patterns with those go to
`regex`, under a time limit. Both let other threads run meanwhile, which `re` does not.
"""

import re
import sys
from functools import lru_cache
from typing import Any

import re2
import regex

MAX_MATCH_SECONDS = 0.25

# ECMA-262's classes as ranges of code points, since neither engine draws all three the same way.
_CLASSES = {
    "d": [(0x30, 0x39)],
    "w": [(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)],
    "s": [
        *((0x09, 0x0D), (0x20, 0x20), (0xA0, 0xA0), (0x1680, 0x1680), (0x2000, 0x200A)),
        *((0x2028, 0x2029), (0x202F, 0x202F), (0x205F, 0x205F), (0x3000, 0x3000), (0xFEFF, 0xFEFF)),
    ],
}
_ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|\\u[0-9a-fA-F]{4}|\\u\{[0-9a-fA-F]+\}|\\c[A-Za-z]|\\[pP]\{[^}]*\}|\\k<\w+>|\\."
)
_TOKEN = re.compile(
    # Python's `[^]a]` holds a bracket. With no second bracket it is ECMA-262's `[^]`.
    rf"\[(?P<negated>\^?)(?P<members>(?:\](?=\[?[^\[\]]*\]))?(?:\[:\w+:\]|\\.|[^\]\\])*+)\]"
    rf"|{_ESCAPE}|\{{,\d+\}}|[.$]",
    re.DOTALL,
)
_MEMBER = re.compile(
    rf"\[:\w+:\]|(?P<before>-?)(?P<set>\\[dDwWsS]|\\[pP]\{{[^}}]*\}})(?P<after>-?)|{_ESCAPE}|[\[\]]",
    re.DOTALL,
)
_FLAGS = re.compile(r"\(\?([a-zA-Z]+)[:)]")

_QUIET = re2.Options()
_QUIET.log_errors = False
_QUIET.never_capture = True


def used_by(schema: dict[str, Any]) -> list[str]:
    own = [schema["pattern"]] if "pattern" in schema else []
    return [*own, *schema.get("patternProperties", ())]


def matches(pattern: str, text: str) -> bool:
    """Raises TimeoutError if a pattern that is not linear takes too long on this text."""
    compiled = _compiled(pattern)
    if isinstance(compiled, regex.Pattern):
        return bool(compiled.search(text, timeout=MAX_MATCH_SECONDS, concurrent=True))
    return bool(compiled.search(text.encode(errors="replace")))


def is_linear(pattern: str) -> bool:
    return not isinstance(_compiled(pattern), regex.Pattern)


def problem_with(pattern: str) -> str | None:
    try:
        _compiled(pattern)
    except (regex.error, ValueError, OverflowError, RecursionError) as error:
        return str(getattr(error, "msg", error))
    return None


@lru_cache(maxsize=4096)
def _compiled(pattern: str) -> Any:
    # Inline flags come from Python or Rust, and keep the meaning that they have there.
    flags = "".join(_FLAGS.findall(pattern))
    if "x" in flags:
        return regex.compile(pattern)
    try:
        return re2.compile(_translated(pattern, flags, for_re2=True).encode(), _QUIET)
    except (re2.error, UnicodeEncodeError):
        return regex.compile(_translated(pattern, flags, for_re2=False))


def _translated(pattern: str, flags: str, *, for_re2: bool) -> str:
    end = r"\z" if for_re2 else r"\Z"
    words = {
        "$": "$" if "m" in flags else end,
        ".": "." if "s" in flags else "[^\n\r\u2028\u2029]",
        r"\Z": end,
        r"\b": r"\b" if for_re2 else r"(?a:\b)",
        r"\B": r"\B" if for_re2 else r"(?a:\B)",
    }

    def member(found: re.Match[str]) -> str:
        token = found[0]
        if token in ("[", "]", r"\b"):
            return _literal(8 if token == r"\b" else ord(token))
        if found["set"]:
            # Beside a class, as in `[\w-.]`, a hyphen is itself and makes no range.
            return _escape(found["set"]) + (r"\-" if found["before"] or found["after"] else "")
        return _escape(token) if token.startswith("\\") else token

    def token(found: re.Match[str]) -> str:
        text = found[0]
        if found["members"] == "":
            return f"[{'' if found['negated'] else '^'}{_spelled([(0, sys.maxunicode)])}]"
        if found["members"]:
            return f"[{found['negated']}{_MEMBER.sub(member, found['members'])}]"
        if text in words:
            return words[text]
        if text.startswith("{"):
            return "{0" + text[1:]
        if text.startswith(r"\k<"):
            return f"(?P={text[3:-1]})"
        if _is_class(text):
            return f"[{'^' if text[1].isupper() else ''}{_escape(text[:2].lower() + text[2:])}]"
        return _escape(text)

    return _TOKEN.sub(token, pattern)


def _is_class(escape: str) -> bool:
    return escape[1:].lower() in _CLASSES or escape[1:3].lower() == "p{"


def _escape(escape: str) -> str:
    """An escape in the syntax that both engines share. A class comes without its brackets."""
    letter, rest = escape[1], escape[2:]
    if _is_class(escape):
        ranges = _property(rest) if rest else _CLASSES[letter.lower()]
        return _spelled(ranges if letter.islower() else _all_but(ranges))
    if letter == "u" and rest.startswith("{"):
        return _literal(int(rest[1:-1], 16))
    if letter == "u" and rest:
        units = bytes.fromhex(escape.replace("\\u", ""))
        return _literal(ord(units.decode("utf-16-be", "surrogatepass")))
    if letter == "c" and rest:
        return _literal(ord(rest) % 32)
    return escape if escape.isascii() else escape.removeprefix("\\")


@lru_cache(maxsize=256)
def _property(name: str) -> list[tuple[int, int]]:
    """RE2 knows few of Unicode's properties, and only by their short names."""
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    return [(run.start(), run.end() - 1) for run in regex.finditer(rf"\p{name}+", everything)]


def _all_but(ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
    starts = [0, *(last + 1 for _, last in ranges)]
    ends = [*(first - 1 for first, _ in ranges), sys.maxunicode]
    return [(first, last) for first, last in zip(starts, ends, strict=True) if first <= last]


def _spelled(ranges: list[tuple[int, int]]) -> str:
    return "".join(f"{_literal(first)}-{_literal(last)}" for first, last in ranges)


def _literal(code: int) -> str:
    if 0xD800 <= code <= 0xDFFF:
        # No text holds half of a surrogate pair, and UTF-8 cannot: take the nearest character.
        code = 0xD7FF if code < 0xDC00 else 0xE000
    return rf"\x{code:02x}" if code < 0x100 else chr(code)
