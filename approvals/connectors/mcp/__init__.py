"""Any MCP server, over Streamable HTTP or standard input and output."""
