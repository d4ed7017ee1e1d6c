"""What ties an action to its application: a thread's name, and metadata."""

import unicodedata
from typing import Any, NamedTuple

from approvals.values.errors import Invalid
from approvals.values.redaction import excerpt, is_storable, storable_text

MAX_THREAD_CHARACTERS = 255
MAX_METADATA_PAIRS = 20
MAX_METADATA_KEY_CHARACTERS = 100
MAX_METADATA_VALUE_CHARACTERS = 1000


class Ties(NamedTuple):
    """As the caller sent them, not checked yet."""

    thread: Any = None
    metadata: Any = None
    after: Any = None


NO_TIES = Ties()


def checked_thread(raw: Any) -> str:
    """Never masked, since the application finds its conversation by it: a card is refused."""
    if raw is None:
        return ""
    if type(raw) not in (str, int):
        raise invalid_field("thread", "must be text")
    thread = str(raw).strip()
    if len(thread) > MAX_THREAD_CHARACTERS:
        raise invalid_field("thread", f"may have at most {MAX_THREAD_CHARACTERS} characters")
    if any(unicodedata.category(each) in ("Cc", "Cs") for each in thread):
        raise invalid_field("thread", "must be one line of UTF-8, with no control character")
    if storable_text(thread) != thread:
        advice = "if it is an id, join a letter to its start"
        raise invalid_field("thread", f"looks like a card number or a secret: {advice}")
    return thread


def checked_metadata(raw: Any) -> dict[str, str]:
    """With card numbers and secrets masked."""
    if raw in (None, "", []):
        return {}
    if not isinstance(raw, dict):
        raise invalid_field("metadata", "must be an object whose values are strings")
    if len(raw) > MAX_METADATA_PAIRS:
        most = f"may have at most {MAX_METADATA_PAIRS} pairs, with those of the token"
        raise invalid_field("metadata", most)
    for name, value in raw.items():
        if not 0 < len(name) <= MAX_METADATA_KEY_CHARACTERS or storable_text(name) != name:
            length = f"1 to {MAX_METADATA_KEY_CHARACTERS} ordinary characters"
            raise invalid_field("metadata", f"a key must have {length}")
        if not isinstance(value, str):
            raise invalid_field(f"metadata.{name}", "must be a string: put it in quotes")
        if len(value) > MAX_METADATA_VALUE_CHARACTERS or not is_storable(value):
            length = f"at most {MAX_METADATA_VALUE_CHARACTERS} ordinary characters"
            raise invalid_field(f"metadata.{name}", f"may have {length}")
    return {name: storable_text(value) for name, value in raw.items()}


def invalid_field(field: str, message: str) -> Invalid:
    field = excerpt(field, 200)
    errors = [{"field": field, "message": message}]
    return Invalid("invalid_arguments", f"{field}: {message}.", errors=errors)
