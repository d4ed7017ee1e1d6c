"""Sending one message over SMTP, knowing whether the server may have taken it."""

import smtplib
import socket
import ssl
import threading
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP, SMTPUTF8
from urllib.parse import unquote, urlsplit

from approvals.connectors.deadline import seconds_left
from approvals.connectors.protocol import NotSent, Outcome, Uncertain

# smtp:// upgrades with STARTTLS, and refuses a server that cannot.
_PORTS = {"smtp": 587, "smtps": 465, "smtp+plain": 25}


class MailServer:
    def __init__(self, url: str) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in _PORTS or not self._url.hostname:
            raise ValueError("not an SMTP address")
        self._address = self._url.hostname, self._url.port or _PORTS[self._url.scheme]

    def send(self, message: EmailMessage, sender: str, recipient: str) -> Outcome:
        """Call it inside `deadline.within`."""
        international = not (sender + recipient).isascii()
        content = message.as_bytes(policy=SMTPUTF8 if international else SMTP)
        offered = False
        with closing(_Session(self._address)) as session:
            try:
                self._greet(session)
                if international and not session.has_extn("smtputf8"):
                    return Outcome("failed", message="The mail server takes only ASCII addresses.")
                _expect(session.mail(sender, ["SMTPUTF8"] if international else []))
                _expect(session.rcpt(recipient))
                offered = True
                _expect(session.data(content))
            except (OSError, UnicodeError) as error:
                return _unsent(error, offered)
            with suppress(OSError):
                session.quit()
        return Outcome("succeeded", str(message["Message-ID"]).strip("<>"))

    def _greet(self, session: "_Session") -> None:
        code, text = session.open(tls=self._url.scheme == "smtps")
        if code != 220:
            raise smtplib.SMTPConnectError(code, text)
        if self._url.scheme == "smtp":
            session.starttls(context=ssl.create_default_context())
        session.ehlo_or_helo_if_needed()
        if self._url.username:
            session.login(unquote(self._url.username), unquote(self._url.password or ""))


class _Answered(smtplib.SMTPResponseException):
    """The server turned down this message, rather than the session."""


def _expect(reply: tuple[int, bytes]) -> None:
    if reply[0] // 100 != 2:
        raise _Answered(*reply)


def _unsent(error: Exception, offered: bool) -> Outcome:
    """Only the code is told: the server's own words tend to repeat the address."""
    code = error.smtp_code if isinstance(error, smtplib.SMTPResponseException) else 0
    about_message = isinstance(error, _Answered | smtplib.SMTPDataError)
    if about_message and code // 100 == 5 and code != 530:  # 530 asks for a sign-in
        return Outcome("failed", message=f"The mail server refused it (SMTP {code}).")
    if offered and not (about_message and code // 100 == 4):
        raise Uncertain("The mail server may have taken the message, but did not say.") from None
    cause = f"SMTP {code}" if code else str(error).rstrip(".")
    raise NotSent(f"The mail server did not take the message ({cause}).") from None


class _Session(smtplib.SMTP):
    """Hangs up at the deadline, however slowly the server talks."""

    def __init__(self, address: tuple[str, int]) -> None:
        super().__init__(local_hostname=socket.gethostname())
        self._host, self._port = address
        self._alarm: threading.Timer | None = None

    def open(self, *, tls: bool) -> tuple[int, bytes]:
        self._alarm = threading.Timer(seconds_left(), self._hang_up)
        self._alarm.start()
        self.sock = socket.create_connection((self._host, self._port), seconds_left())
        if tls:
            context = ssl.create_default_context()
            self.sock = context.wrap_socket(self.sock, server_hostname=self._host)
        return self.getreply()

    def send(self, s: object) -> None:
        seconds_left()  # A process that was frozen may run this before its alarm.
        super().send(s)  # type: ignore[arg-type]

    def close(self) -> None:
        if self._alarm:
            self._alarm.cancel()
        super().close()

    def _hang_up(self) -> None:
        if sock := self.sock:
            with suppress(OSError):
                # Below TLS, whose state belongs to the sending thread.
                socket.socket.shutdown(sock, socket.SHUT_RDWR)
