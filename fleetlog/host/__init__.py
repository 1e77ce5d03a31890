"""What runs beside a coding client: the `bridge`, the agent's name, a local gateway, the nightly refresh."""
