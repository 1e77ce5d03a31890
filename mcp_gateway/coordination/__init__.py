"""Agents side by side: claims, ballots, messages and the board."""
