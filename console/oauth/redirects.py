"""Where a consent may be sent. Only browsers go there: Secondkey never fetches such an address."""

import re
from urllib.parse import urlsplit

MAX_ADDRESS_LENGTH = 500
RULE = (
    f"A redirect address has up to {MAX_ADDRESS_LENGTH} ASCII characters, and no user name, "
    "wildcard or fragment. It uses https, http on this computer, or an application's own scheme."
)

# Narrow, so that Python and every browser agree on which part is the host.
_ADDRESS = re.compile(
    r"[a-z][a-z0-9.+-]*:(//([A-Za-z0-9._-]+|\[::1\])(:[0-9]{1,5})?|(?=/[^/]))"
    r"([/?]([A-Za-z0-9._~!$&()+,;=:@/?-]|%[0-9A-Fa-f]{2})*)?"
)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_BROWSERS_OWN = {
    *("about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript"),
    *("view-source", "ws", "wss"),
}


def is_acceptable(address: object) -> bool:
    if not isinstance(address, str) or len(address) > MAX_ADDRESS_LENGTH:
        return False
    if not _ADDRESS.fullmatch(address):
        return False
    url = urlsplit(address)
    if url.scheme == "http":
        return url.hostname in _LOOPBACK
    return bool(url.hostname) if url.scheme == "https" else url.scheme not in _BROWSERS_OWN


def destination_of(address: str) -> str:
    url = urlsplit(address)
    return f"{url.scheme}://{url.netloc.lower()}" if url.netloc else f"{url.scheme}:"


def is_on_this_computer(address: str) -> bool:
    url = urlsplit(address)
    return url.scheme != "https" or url.hostname in _LOOPBACK
