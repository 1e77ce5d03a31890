"""One module per command, named after it.

A module's docstring is the command's help, `configure(parser)` adds its arguments, and `run(args)` does
the work and may return an exit status. Heavy imports stay inside `run`, so that `--help` is quick.
"""

# Every command, under the heading that `fleetlog --help` gives it.
GROUPS = {
    "Set up": ("serve", "connect", "config", "doctor", "demo"),
    "Run the work": ("work", "tasks", "workflow", "agents", "board"),
    "Keep watch": ("status", "watch", "inbox", "approve", "reject", "report"),
    "Memory": ("remember", "recall", "ask", "show", "forget", "move", "review", "context", "brain", "skills"),
    "Look back": ("log", "why", "replay", "sql"),
    "Move data in and out": ("import", "export", "backup", "restore"),
    "Look after the log": ("workspaces", "token", "verify", "recover", "erase"),
    "For programs": ("call", "mcp", "hook"),
}
