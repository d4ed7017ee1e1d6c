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
        spellings = {
            spelling
            for value in values
            if len(value) >= MIN_SECRET_LENGTH
            for spelling in (value, json.dumps(value)[1:-1], quote(value, safe=""))
        }
        self._longest_first = sorted(spellings, key=len, reverse=True)

    def masked(self, value: Any) -> Any:
        """The same JSON value, without them."""
        if not self._longest_first:
            return value
        if isinstance(value, dict):
            return {self.masked(key): self.masked(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.masked(item) for item in value]
        if isinstance(value, str):
            for spelling in self._longest_first:
                value = value.replace(spelling, MASK)
        return value


def secrets_among(variables: Mapping[str, str]) -> Iterator[str]:
    """Not every value: a region or a folder is also an ordinary part of results."""
    for name, value in variables.items():
        if _SECRET_NAME.search(name):
            yield value.strip()
        yield from _URL_PASSWORD.findall(value)
