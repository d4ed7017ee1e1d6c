"""Changing the configuration: an admin's draft, and the proposal that a second admin answers."""
