"""Rules, lessons, facts, decisions and handoffs: keeping them, finding them, and keeping them clean."""
