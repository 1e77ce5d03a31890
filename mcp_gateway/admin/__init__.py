"""The owner's side: tokens, settings, backup, restore, verify, erase and the doctor's checks."""
