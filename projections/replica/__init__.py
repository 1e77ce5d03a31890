"""A gateway's live copy of the log, which feeds each commit to state, search and the checkpoint."""
