"""A folder of documents, and a mail server to send them through."""
