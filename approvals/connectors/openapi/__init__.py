"""Any HTTP service that has an OpenAPI description, with no adapter."""
