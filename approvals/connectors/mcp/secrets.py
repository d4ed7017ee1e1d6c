"""Keep our credentials out of whatever a server says: some quote the request in an error."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote

MASK = "[secret]"
# Masking a shorter value would garble ordinary words and numbers.
MIN_SECRET_LENGTH = 6

_SECRET_NAME = re.compile(
    r"TOKEN|SECRET|PASS|PWD|KEY|CREDENTIAL|AUTH|COOKIE|SESSION|DSN|HEADERS|WEBHOOK|(^|_)PAT(_|$)",
    re.IGNORECASE,
)
_URL_PASSWORD = re.compile(r"://[^/@:\s]*:([^/\s]+)@")


class Secrets:
    def __init__(self, values: Iterable[str]) -> None:
        kept = sorted((v for v in values if len(v) >= MIN_SECRET_LENGTH), key=len, reverse=True)
        patterns = ("".join(map(_spellings, value)) for value in kept)
        self._pattern = re.compile("|".join(patterns)) if kept else None

    def masked(self, value: Any) -> Any:
        """The same JSON value, without them."""
        if not self._pattern:
            return value
        if isinstance(value, dict):
            return {self.masked(key): self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        return self._pattern.sub(MASK, value) if isinstance(value, str) else value


def _spellings(character: str) -> str:
    """As it is, percent-encoded, or escaped as JSON up to three times over."""
    if character.isascii() and character.isalnum():
        return character
    escaped = {character, json.dumps(character)[1:-1].lstrip("\\"), f"u{ord(character):04x}"}
    either = "|".join(map(re.escape, sorted(filter(None, escaped), key=len, reverse=True)))
    return rf"(?i:\\{{0,7}}(?:{either})|{re.escape(quote(character, safe=''))})"


def secrets_among(variables: Mapping[str, str]) -> Iterator[str]:
    """Not every value: a region or a folder is also an ordinary part of results."""
    for name, value in variables.items():
        if _SECRET_NAME.search(name):
            yield value.strip()
        yield from _URL_PASSWORD.findall(value)
