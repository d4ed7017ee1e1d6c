"""Changing the configuration in the console: one admin's draft, and a second admin's agreement."""
