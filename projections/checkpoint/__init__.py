"""The DuckDB file that a restart loads: its `schema`, the `file`, and its `comparison` with a replay."""
