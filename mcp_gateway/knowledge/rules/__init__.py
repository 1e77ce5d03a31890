"""The pure part of knowledge: each rule reads state and emits events, or refuses."""
