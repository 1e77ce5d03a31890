"""The DuckDB file that a restart loads: its schema and rows, checking it, and setting it aside."""
