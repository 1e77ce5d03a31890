"""The pure part of transfer: each rule reads state and emits events, or refuses."""
