"""The audit log: record, seal, export and verify."""
