"""Untrusted text with nothing hidden in it, for a terminal or a comparison."""

import unicodedata

# Invisible, though Unicode files them under marks or letters: selectors and fillers.
_BLANKS = frozenset(
    [*range(0xFE00, 0xFE0F), *range(0xE0100, 0xE01F0), 0x034F, 0x115F, 0x1160, 0x3164, 0xFFA0]
)


def hidden_in(text: str) -> list[str]:
    """Each character that a model reads and a person does not see."""
    return sorted(filter(_is_hidden, set(text) - set("\t\n\r")))


def visible(text: str) -> str:
    """With each of them, and each line break, spelled as its code point."""
    marks = {ord(one): f"<{code_point(one)}>" for one in set(text) - {"\t"} if _is_hidden(one)}
    return text.translate(marks)


def code_point(character: str) -> str:
    return f"U+{ord(character):04X}"


def _is_hidden(character: str) -> bool:
    kind = unicodedata.category(character)
    return kind in ("Cc", "Cf", "Cs", "Co", "Zl", "Zp") or ord(character) in _BLANKS
