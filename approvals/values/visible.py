"""Untrusted text with nothing hidden in it, for a terminal or a comparison."""

import re
import unicodedata

_HIDDEN_CATEGORIES = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
# Letters and marks by category, yet they draw nothing. U+FE0F is left: it only colours an emoji.
_BLANK = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0e\uffa0"
    "\U000e0000-\U000e0fff]"
)


def is_hidden(character: str) -> bool:
    return unicodedata.category(character) in _HIDDEN_CATEGORIES or bool(_BLANK.match(character))


def hidden_in(text: str) -> list[str]:
    """Each character that a model reads and a person does not see."""
    return sorted(filter(is_hidden, set(text) - set("\t\n\r")))


def visible(text: str) -> str:
    """With each of them, and each line break, spelled as its code point."""
    marks = {ord(one): f"<{code_point(one)}>" for one in set(text) - {"\t"} if is_hidden(one)}
    return text.translate(marks)


def code_point(character: str) -> str:
    return f"U+{ord(character):04X}"
