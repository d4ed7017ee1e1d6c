"""Rules, budgets, reservations and authority."""
