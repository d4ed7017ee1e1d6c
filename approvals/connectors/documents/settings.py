from email.errors import HeaderParseError
from email.policy import SMTP
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator

from approvals.connectors.protocol import Connector
from approvals.connectors.settings import ConnectorSettings, EnvName, secret


def _folder(folder: str) -> str:
    if not Path(folder).is_absolute() or not folder.isprintable():
        raise ValueError("must be a full path, such as /srv/documents, the same on every machine")
    return folder


def one_mailbox(text: str) -> str:
    """The bare address in `a@example.com` or `Name <a@example.com>`."""
    try:
        header = SMTP.header_factory("From", text)
        (mailbox,) = header.addresses
    except (ValueError, IndexError, AttributeError, HeaderParseError):
        pass
    else:
        if mailbox.domain and not header.defects and text.isprintable():
            return str(mailbox.addr_spec)
    raise ValueError("must be one email address, such as help@example.com")


def _sender(sender: str) -> str:
    one_mailbox(sender)
    return sender


class DocumentsSettings(ConnectorSettings):
    """It has no resend window, since a mail server delivers whatever it is given twice."""

    has_attachments = True
    serves = frozenset({"find_documents", "send_document"})

    folder: Annotated[str, AfterValidator(_folder)]
    smtp_url_env: EnvName
    sender: Annotated[str, AfterValidator(_sender)]

    def connect(self) -> Connector:
        from approvals.connectors.documents.connector import DocumentsConnector

        return DocumentsConnector(self, secret(self.smtp_url_env))
