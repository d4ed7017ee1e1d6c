"""Who may come in: agents, their keys and tokens, and people."""
