"""What commands share: their options, and their output."""
