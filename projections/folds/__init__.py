"""Events into records, one module for each feature. `state` holds a workspace's, in `table`s."""
