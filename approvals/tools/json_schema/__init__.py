"""JSON Schema as users write it. Nothing here knows of tools."""
