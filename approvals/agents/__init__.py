"""What agents read and are shown."""
