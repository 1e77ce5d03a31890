"""The way of every call, from `dispatch` to its operation's handler."""
