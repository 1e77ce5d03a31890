"""Text and file formats, read as people really save them. Nothing here knows of a gateway."""
