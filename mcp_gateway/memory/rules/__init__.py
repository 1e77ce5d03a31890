"""The pure part of memory: each rule reads state and emits events, or refuses."""
