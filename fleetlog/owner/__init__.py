"""What the owner's commands share: concerns, verdicts, the watch, the report's page, and moving a memory."""
