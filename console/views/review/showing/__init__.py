"""Values as a person reads them, and how two of them differ."""
