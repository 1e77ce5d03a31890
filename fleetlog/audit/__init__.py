"""What happened and why: `history` reads events, `lines` prints them, `story` follows one record."""
