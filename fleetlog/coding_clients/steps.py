"""What `connect` tells the user: what it allowed, and the steps that no file can take."""

from collections.abc import Iterator
from typing import NamedTuple

from fleetlog.coding_clients.permissions import ALLOW_LISTS
from fleetlog.coding_clients.server_entry import APPROVALS


class Steps(NamedTuple):
    start: str
    headless: str | None  # The command that does without the questions of a first start.
    allow: str | None = None  # How the user allows fleetlog's tools, where no project file can.
    allow_flag: str = ""
    note: str | None = None


STEPS = {
    "claude": Steps("Start Claude Code here, and trust the folder when it asks.", "claude -p PROMPT"),
    "codex": Steps(
        "Start Codex here, trust the project, and trust the hooks in /hooks.",
        "codex exec --trust --dangerously-bypass-hook-trust PROMPT",
        note="The second flag runs every hook unreviewed. Leave it out once they are trusted. "
        "Codex now needs fleetlog installed to start here. The gateway may be away.",
    ),
    "cursor": Steps(
        "Open this folder in Cursor, and turn the fleetlog server on in its MCP settings.",
        "cursor-agent mcp enable fleetlog && cursor-agent --trust -p PROMPT",
        allow="In the editor, add fleetlog:* to the MCP allowlist in the agent's settings.",
    ),
    "vscode": Steps(
        "Open this folder in VS Code, and trust the fleetlog server when it asks.",
        None,
        allow="To allow fleetlog's tools, run Chat: Manage Tool Approval, and tick the fleetlog server.",
        note="For chats that use the Copilot harness and not Local, also run `fleetlog connect copilot`.",
    ),
    "copilot": Steps(
        "Start Copilot CLI here, and trust the folder when it asks.",
        "copilot --trust-folder -p PROMPT",
        allow="To allow fleetlog's tools, and no others, start it with --allow-tool=fleetlog.",
        allow_flag=" --allow-tool=fleetlog",
    ),
    "gemini": Steps(
        "Start Gemini CLI here, and trust the folder when it asks.",
        "GEMINI_CLI_TRUST_WORKSPACE=true gemini -p PROMPT",
    ),
}


def steps_for(name: str, *, allow: bool) -> Iterator[str]:
    steps = STEPS[name]
    if not allow:
        yield "No tool was allowed, so the client asks as it does for any server. A headless run may refuse."
    elif name in ALLOW_LISTS or name in APPROVALS:
        yield "fleetlog's own tools, and no others, now run without asking. --ask leaves that out."
    yield steps.start
    if allow and steps.allow:
        yield steps.allow
    if steps.headless:
        yield f"Headless: `{steps.headless}{steps.allow_flag if allow else ''}`"
    if steps.note:
        yield steps.note
