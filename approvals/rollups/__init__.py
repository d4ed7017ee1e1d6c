"""Exact sums for budgets, daily limits and Insights, whose cost does not grow with their window."""
