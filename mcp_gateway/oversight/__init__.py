"""The owner's view: what needs a person, what only an admin may decide, and what was done."""
