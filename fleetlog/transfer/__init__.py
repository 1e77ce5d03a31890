"""Moving in and out: `importers`, `exporters`, and the `bulk` calls that both make."""
