"""The pure part of agents: each rule reads state and emits events, or refuses."""
