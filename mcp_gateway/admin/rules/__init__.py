"""The pure part of admin: each rule reads state and emits events, or refuses."""
