"""The sample cases. Each story is a function that is given the desk."""
