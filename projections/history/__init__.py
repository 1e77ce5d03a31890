"""The past, read from the checkpoint: events and versions, and a whole workspace at one moment."""
