"""Configuration and rules. Evaluation is a pure function."""
