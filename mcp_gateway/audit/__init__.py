"""Who did what, when and why: history, the past state, and SQL."""
