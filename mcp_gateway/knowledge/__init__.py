"""Skills and observations."""
