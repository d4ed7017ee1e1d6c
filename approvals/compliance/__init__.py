"""What compliance staff ask of the log: controls, past access and erasure."""
