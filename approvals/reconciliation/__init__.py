"""Compare what providers did with what was approved here."""
