"""The way of a write: staging, decisions, execution and recovery."""
