"""Events, the register of actions and evidence bundles, as files."""
