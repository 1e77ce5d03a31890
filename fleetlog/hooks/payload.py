"""The clients' hook payloads, read into one shape, and the reply that each client understands."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fleetlog.coding_clients import CLIENTS, HookMoment
from fleetlog.connection import Json

EDIT_TOOL = re.compile(r"edit|write|replace|patch|create_?file|delete", re.IGNORECASE)
PATH_KEYS = ("file_path", "filePath", "notebook_path", "path", "files")
PATCH_KEYS = ("command", "input", "patch")
PATCH_HEADER = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\r?$"
TAG = "fleetlog-context"


class HookCall(NamedTuple):
    client: str
    name: str
    moment: HookMoment
    session: str
    folder: Path
    source: str
    transcript: str
    prompt: str
    reply: str
    files: list[str]
    host_editor: str | None  # Cursor and VS Code also run the hooks that were written for Claude Code.


def read_hook_call(client: str, raw: bytes) -> HookCall | None:
    """None for an event that means nothing to us."""
    payload = json.loads(raw)

    def text(*keys: str) -> str:
        return next((payload[key] for key in keys if isinstance(payload.get(key), str) and payload[key]), "")

    name = text("hook_event_name", "hookEventName")
    if not (moment := CLIENTS[client].events.get(name)):
        return None
    tool = text("tool_name")
    is_edit = moment == "edit" and EDIT_TOOL.search(tool) and not tool.lower().startswith("mcp")
    editor = "cursor" if "cursor_version" in payload else "vscode" if "timestamp" in payload else None
    return HookCall(
        client,
        name,
        moment,
        session=text("conversation_id", "session_id", "sessionId"),
        folder=Path(text("cwd") or next(iter(payload.get("workspace_roots") or ()), ".")).resolve(),
        source=text("source"),
        transcript=text("transcript_path") if CLIENTS[client].has_transcript else "",
        prompt=text("prompt"),
        reply=text("last_assistant_message", "prompt_response", "text"),
        files=list(_paths(payload.get("tool_input"))) if is_edit else [],
        host_editor=editor if client == "claude" else None,
    )


def _paths(tool_input: object) -> Iterator[str]:
    if isinstance(tool_input, str):
        yield from re.findall(PATCH_HEADER, tool_input)
    elif isinstance(tool_input, dict):
        for key, value in tool_input.items():
            for item in value if isinstance(value, list) else [value]:
                if key in PATH_KEYS and isinstance(item, str):
                    yield item
                elif key in PATCH_KEYS or isinstance(item, dict):
                    yield from _paths(item)


def wrapped(context: str) -> str:
    """The tags let `read_turns` leave our own words out, so stored text must not be able to close them."""
    inert = re.sub(f"<(?=/?{TAG})", "&lt;", context)
    return f"<{TAG}>\n{inert}\n</{TAG}>"


def reply_to(hook: HookCall, context: str) -> Json:
    if hook.name == "beforeSubmitPrompt":
        return {"continue": True}
    if not context:
        return {}
    if hook.client == "cursor":
        return {"additional_context": wrapped(context)}
    return {"hookSpecificOutput": {"hookEventName": hook.name, "additionalContext": wrapped(context)}}
