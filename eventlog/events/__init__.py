"""The event types, one module for each feature. `event` has what they share, and `catalog` lists them."""
