"""OAuth for MCP clients: allauth's own views, narrowed to one flow and tied to connections."""
