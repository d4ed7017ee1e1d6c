"""What operators put in force: a configuration, or a pause."""
