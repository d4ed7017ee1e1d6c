"""Which of a channel's recipients have a message, so that a retry goes only to the others."""

import re
from collections.abc import Collection, Iterable
from typing import Any

from apprise import NotifyBase
from apprise.plugins.email import NotifyEmail
from django.utils.crypto import salted_hmac

from approvals.values.redaction import excerpt

MAX_ADDRESSES_CHARACTERS = 500


class Recipients:
    """An Apprise service asks `is_delivered` before each recipient, and `mark_delivered` follows.

    Apprise remembers the answers for one call only. This takes those two over, to remember longer.
    """

    def __init__(self, service: NotifyBase, reached: Collection[str]) -> None:
        self.reached = set(reached)
        self._earlier = frozenset(reached)
        self._tried: dict[str, object] = {}
        self._is_mail = isinstance(service, NotifyEmail)
        if isinstance(service, NotifyEmail):
            _give_each_a_copy(service)
        self._asks, self._marks = service.is_delivered, service.mark_delivered
        vars(service).update(is_delivered=self._is_delivered, mark_delivered=self._mark_delivered)

    def mail_problem(self, logged: Iterable[str]) -> str:
        """Why a mail did not arrive, where the server's reply tells. `logged` is Apprise's log.

        Other services' recipients may be tokens, so only mail addresses are named.
        """
        if not self._is_mail:
            return ""
        errors = " ".join(line for line in logged if line.startswith("Socket Exception"))
        codes = ", ".join(sorted(set(re.findall(r"\(([45]\d\d), b", errors))))
        reply = f" (SMTP {codes})" if codes else ""
        missed = [str(it) for digest, it in self._tried.items() if digest not in self.reached]
        if missed and (self.reached or any(f"{address!r}: (" in errors for address in missed)):
            others = " The others have it." if self.reached else ""
            addresses = excerpt(", ".join(missed), MAX_ADDRESSES_CHARACTERS)
            return f"The mail server did not take it for {addresses}{reply}.{others}"
        if "CERTIFICATE_VERIFY_FAILED" in errors:
            return "The mail server's certificate is not trusted."
        refused = "did not take it" if missed else "refused the connection or the sign-in"
        return f"The mail server {refused}{reply}." if codes else ""

    def _is_delivered(self, key: Any, per_message: bool = False) -> bool:
        if digest := _digest(key):
            self._tried[digest] = key
        return digest in self._earlier or self._asks(key, per_message)

    def _mark_delivered(self, key: Any, per_message: bool = False) -> None:
        if digest := _digest(key):
            self.reached.add(digest)
        self._marks(key, per_message)


def _digest(key: object) -> str:
    """Nothing for the bare object with which Apprise marks a whole message."""
    if type(key) is object:
        return ""
    return salted_hmac("recipient", repr(key), algorithm="sha256").hexdigest()[:16]


def _give_each_a_copy(mail: NotifyEmail) -> None:
    """If one address on a shared copy is refused, Apprise does not tell that the others have it."""
    names = {address: name for name, address in mail.targets}
    everyone = dict.fromkeys([*names, *sorted(mail.cc | mail.bcc)])
    mail.targets = [(names.get(address, False), address) for address in everyone]
    mail.cc, mail.bcc = set(), set()
