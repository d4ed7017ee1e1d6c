"""Administration, and each person's own profile."""
