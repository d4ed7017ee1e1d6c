"""The machinery around the work: the clock, Redis, and which processes are alive."""
