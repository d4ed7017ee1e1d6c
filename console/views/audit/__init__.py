"""The pages for compliance staff."""
