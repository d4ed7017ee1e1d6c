"""Plain values and their rules. Nothing here reads the database."""
