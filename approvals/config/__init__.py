"""The configuration: from its file to a stored, finished value."""
