"""For a system with no API, such as a bank portal: people carry its writes out."""
