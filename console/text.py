"""Text from agents, people and providers, made safe to read."""

import re
import unicodedata

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from approvals.values.visible import is_hidden

_UNUSUAL = re.compile(r"[^\t\n\r -~]")


def inert(text: object) -> SafeString:
    """Escaped, with each invisible or direction-changing character shown as its code."""

    def show(found: re.Match[str]) -> str:
        if not is_hidden(found[0]):
            return found[0]
        name = unicodedata.name(found[0], "control character").lower()
        return f'<span class="hidden-char" title="Hidden: {name}">U+{ord(found[0]):04X}</span>'

    return mark_safe(_UNUSUAL.sub(show, escape(str(text))))


def plain(text: object) -> str:
    """As `inert`, for places that take no markup: a title or an attribute."""
    return _UNUSUAL.sub(
        lambda found: f"[U+{ord(found[0]):04X}]" if is_hidden(found[0]) else found[0], str(text)
    )


def words(name: object) -> str:
    """A name from a schema as a label: "amount_paid" gives "Amount paid"."""
    spaced = str(name).replace("_", " ").strip()
    return re.sub(r"\b[Ii]d\b", "ID", spaced[:1].upper() + spaced[1:])
