"""Many writes of one tool at once. Each row is an ordinary action."""
