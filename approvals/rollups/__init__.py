"""Exact sums for budgets and Insights, whose cost does not grow with their window."""
