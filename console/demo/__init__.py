"""What `secondkey demo` runs: a small back office, a configuration and sample cases."""
