"""Work on a whole log: backing it up, restoring it, erasing a text, and finding what it has lost."""
