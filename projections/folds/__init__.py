"""Events into records, one module for each feature. `state` holds a workspace's records, in `table`s."""
