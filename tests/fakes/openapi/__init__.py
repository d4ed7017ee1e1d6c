"""Stateful services on loopback that hold every request, and every reply, to an OpenAPI spec."""
