"""Finding documents in one folder, and mailing one to the customer."""

from collections.abc import Mapping
from datetime import UTC, datetime
from email.message import EmailMessage
from typing import Any
from unicodedata import normalize

from approvals.connectors.deadline import within
from approvals.connectors.documents.folder import Document, Folder
from approvals.connectors.documents.mail import MailServer
from approvals.connectors.documents.settings import DocumentsSettings, one_mailbox
from approvals.connectors.paging import rows_asked
from approvals.connectors.protocol import (
    Attachment,
    Call,
    Checked,
    Connector,
    NotSent,
    Outcome,
    Refused,
    Unavailable,
)


class DocumentsConnector(Connector):
    def __init__(self, settings: DocumentsSettings, smtp_url: str) -> None:
        self._settings = settings
        try:
            self._mail = MailServer(smtp_url)
        except ValueError:
            raise Unavailable(
                f"{settings.smtp_url_env} must look like smtp://user:password@host:587."
            ) from None

    def read(self, call: Call) -> dict[str, Any]:
        start, limit = rows_asked(call)
        words = _folded(call.arguments.get("query", "")).split()
        files = sorted(
            (path, about)
            for path, about in Folder(self._settings.folder, call.customer).files()
            if all(word in _folded(path) for word in words)
        )
        return {
            "count": len(files),
            "items": [
                {
                    "path": path,
                    "size": about.st_size,
                    "modified_at": datetime.fromtimestamp(int(about.st_mtime), UTC).isoformat(),
                }
                for path, about in files[start : start + limit]
            ],
            "next_cursor": str(start + limit) if len(files) > start + limit else None,
        }

    def check(self, call: Call) -> Checked:
        document = Folder(self._settings.folder, call.customer).open(call.arguments["path"])
        _recipient(call)
        if call.pinned:
            _as_approved(document, call.pinned)
        facts = {
            "file_name": document.name,
            "size_in_bytes": len(document.content),
            "public": document.path.startswith("public/"),
        }
        return Checked(document.path, call.customer, facts, pinned={"sha256": document.sha256})

    def execute(self, call: Call) -> Outcome:
        try:
            recipient = _recipient(call)
            document = self.attachment(call)
        except Refused as refusal:
            return Outcome("failed", message=refusal.message)
        except Unavailable as error:
            raise NotSent(str(error)) from error
        sender = one_mailbox(self._settings.sender)
        message = EmailMessage()
        message["From"] = self._settings.sender
        message["To"] = recipient
        message["Subject"] = "The document you asked for"
        message["Date"] = datetime.now(UTC)
        # With the action's id here, a person can find the message in the mail server's log.
        message["Message-ID"] = f"<{call.key}@{sender.rpartition('@')[2]}>"
        message.set_content(f"{document.name} is attached.\n", cte="quoted-printable")
        kind, _, subtype = document.media_type.partition("/")
        message.add_attachment(document.content, kind, subtype, filename=document.name)
        with within(self._settings.timeout):
            return self._mail.send(message, sender, recipient)

    def attachment(self, call: Call) -> Attachment:
        """The very bytes whose hash is in the action's payload."""
        found = Folder(self._settings.folder, call.customer).open(call.arguments["path"])
        document = _as_approved(found, call.pinned)
        return Attachment(document.name, document.media_type, document.content)


def _as_approved(document: Document, pinned: Mapping[str, Any]) -> Document:
    if document.sha256 != pinned.get("sha256"):
        raise Refused("file_changed", "The file has changed since it was staged. Stage it again.")
    return document


def _recipient(call: Call) -> str:
    try:
        return one_mailbox(call.recipient or "")
    except ValueError:
        raise Refused(
            "no_recipient", "The customer's token holds no usable email address to send it to."
        ) from None


def _folded(text: str) -> str:
    return normalize("NFKC", text).casefold()
