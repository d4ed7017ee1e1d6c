"""Workers send what may run, and find out what became of it."""
