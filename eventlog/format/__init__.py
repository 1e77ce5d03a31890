"""The log as stored bytes: commits, their hash chain, and workspace names. No I/O happens here."""
