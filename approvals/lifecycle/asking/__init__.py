"""An agent asks for a write, and follows it up."""
