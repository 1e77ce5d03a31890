"""The pure part of work: each rule reads state and emits events, or refuses."""
