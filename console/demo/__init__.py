"""What `secondkey demo` runs: a back office, a warehouse, a configuration and sample cases."""
