"""Records in bulk, for importers, exporters and the project brain."""
