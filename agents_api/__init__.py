"""What agents call: one set of operations behind two thin doors, REST and MCP."""
