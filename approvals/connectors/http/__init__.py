"""Your own system, behind a small adapter that speaks Secondkey's protocol."""
