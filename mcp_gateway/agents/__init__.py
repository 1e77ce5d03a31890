"""Agents that announce themselves: their start and end, the news that reaches them, and who is there."""
