"""Tasks, their leases, and workflows."""
