"""What happens when an agent starts, uses a tool, ends a turn or leaves.

`relay` hands a hook to the client's watcher, whose `service` runs `answer`. Without a watcher, the hook runs
`answer` itself. `notes` does the slow work in a process of its own.
"""
