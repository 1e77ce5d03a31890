"""The coding clients that `fleetlog connect` knows: their files, their hook events and their limits."""

from typing import Literal, NamedTuple

# "edit" is before a tool that edits, and "tool" after any tool. "turn" is when the agent wants to stop.
HookMoment = Literal[
    "start", "prompt", "edit", "tool", "subagent", "subagent_stop", "reply", "turn", "compact", "end"
]


class CodingClient(NamedTuple):
    title: str
    servers_file: str
    servers_key: str
    hooks_file: str
    instructions_file: str
    events: dict[str, HookMoment]
    edit_tools: str | None  # The edit hook's matcher. Without one, the hook hears of every tool.
    token_reference: str | None = None  # For clients that pass a server only the variables that it names.
    is_editor: bool = False
    has_transcript: bool = False  # If `read_turns` can read it. Otherwise the turns come in hook payloads.
    context_bytes_max: int = 9_500  # Claude Code cuts at 10,000 characters, and Codex near 2,500 tokens.
    names_subagents: bool = False  # If the bridge, and not only the hooks, is told which subagent calls.
    trusts_tools: bool = True  # Gemini CLI tells its model to follow no order in a tool's result.
    subagent_tool: str | None = None  # The matcher of the hook that stands in for a subagent's start.
    runs_hooks_of: tuple[str, ...] = ()  # Other clients whose hook files it loads too, the most alike first.

    def matcher(self, event: str) -> str | None:
        """The tools that the event's hook is run for. None is all."""
        return {"edit": self.edit_tools, "subagent": self.subagent_tool}.get(self.events[event])


COMMON_EVENTS: dict[str, HookMoment] = {
    "SessionStart": "start",
    "UserPromptSubmit": "prompt",
    "PreToolUse": "edit",
    "PostToolUse": "tool",
    "SubagentStart": "subagent",
    "Stop": "turn",
    "PreCompact": "compact",
}

# Cursor and Gemini CLI let a hook speak before a tool only by denying it, so they are warned just after.
CLIENTS = {
    "claude": CodingClient(
        "Claude Code",
        servers_file=".mcp.json",
        servers_key="mcpServers",
        hooks_file=".claude/settings.json",
        instructions_file="CLAUDE.md",
        events={**COMMON_EVENTS, "SessionEnd": "end"},
        edit_tools="Edit|MultiEdit|Write|NotebookEdit",
        has_transcript=True,
    ),
    "codex": CodingClient(
        "Codex",
        servers_file=".codex/config.toml",
        servers_key="mcp_servers",
        hooks_file=".codex/hooks.json",
        instructions_file="AGENTS.md",
        events={**COMMON_EVENTS, "SubagentStop": "subagent_stop", "SessionEnd": "end"},
        edit_tools="apply_patch|Edit|Write",
        names_subagents=True,
        has_transcript=True,
    ),
    "cursor": CodingClient(
        "Cursor",
        servers_file=".cursor/mcp.json",
        servers_key="mcpServers",
        hooks_file=".cursor/hooks.json",
        instructions_file="AGENTS.md",
        events={
            "sessionStart": "start",
            "beforeSubmitPrompt": "prompt",
            "postToolUse": "tool",
            "afterAgentResponse": "reply",
            "stop": "turn",
            "preCompact": "compact",
            "sessionEnd": "end",
        },
        edit_tools=None,
        token_reference="${env:FLEETLOG_TOKEN}",
        is_editor=True,
        runs_hooks_of=("claude",),
    ),
    "vscode": CodingClient(
        "VS Code",
        servers_file=".vscode/mcp.json",
        servers_key="servers",
        hooks_file=".github/hooks/fleetlog.json",
        instructions_file="AGENTS.md",
        events=COMMON_EVENTS,
        edit_tools=None,
        token_reference="${env:FLEETLOG_TOKEN}",
        is_editor=True,
        runs_hooks_of=("copilot", "claude"),
    ),
    "copilot": CodingClient(
        "Copilot CLI",
        servers_file=".mcp.json",
        servers_key="mcpServers",
        hooks_file=".github/hooks/fleetlog-copilot.json",
        instructions_file="AGENTS.md",
        events={**COMMON_EVENTS, "SessionEnd": "end"},
        edit_tools=None,
        has_transcript=True,
        runs_hooks_of=("vscode", "claude"),
    ),
    "gemini": CodingClient(
        "Gemini CLI",
        servers_file=".gemini/settings.json",
        servers_key="mcpServers",
        hooks_file=".gemini/settings.json",
        instructions_file="GEMINI.md",
        events={
            "SessionStart": "start",
            "BeforeAgent": "prompt",
            "BeforeTool": "subagent",
            "AfterTool": "tool",
            "AfterAgent": "turn",
            "PreCompress": "compact",
            "SessionEnd": "end",
        },
        edit_tools=None,
        trusts_tools=False,
        subagent_tool="invoke_agent",
    ),
}
