"""Writes the Python client's methods and types from the operation table. Start with `files`."""
