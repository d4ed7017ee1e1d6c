"""A folder of documents, and a mail server to send them through."""

from approvals.connectors.documents.connector import approved_file

__all__ = ["approved_file"]
