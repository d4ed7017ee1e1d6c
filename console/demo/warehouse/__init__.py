"""Sample Shop's warehouse: an ordinary MCP server, on the official SDK.

It knows nothing of Secondkey and enforces few of the shop's rules. The demo's configuration gates
it with no code.
"""
