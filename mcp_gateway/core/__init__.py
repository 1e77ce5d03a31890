"""What rules are written with: arguments, results, refusals and the draft. No I/O happens here."""
