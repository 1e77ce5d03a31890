"""The pure part of coordination: each rule reads state and emits events, or refuses."""
