"""Work on a whole log: backing it up, restoring it, and erasing a text from it."""
