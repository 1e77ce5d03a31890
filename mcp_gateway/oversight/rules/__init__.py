"""The pure part of oversight: finding concerns in state, and the owner's decisions."""
