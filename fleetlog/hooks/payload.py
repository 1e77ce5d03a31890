"""The clients' hook payloads, read into one shape, and the reply that each client understands."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fleetlog.coding_clients import CLIENTS, HookMoment
from fleetlog.coding_clients.speech import MESSAGE_WAITS, OUR_TAG
from fleetlog.connection import Json, as_object
from fleetlog.hooks.shell import files_shown
from fleetlog.host.paths import native_path

EDIT_TOOL = re.compile(r"edit|write|replace|patch|create(?:_?file|$)|delete", re.IGNORECASE)
READ_TOOL = re.compile(r"read(?:_?(?:many_)?files?)?|view|notebookread", re.IGNORECASE)
SHELL_TOOL = re.compile(r"bash|shell|terminal|exec_command", re.IGNORECASE)
PATH_KEYS = (
    "file_path",
    "filePath",
    "notebook_path",
    "absolute_path",
    "target_file",
    "path",
    "paths",
    "files",
)
PATCH_KEYS = ("command", "input", "patch")
PATCH_HEADER = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.+?)\r?$"


class HookCall(NamedTuple):
    client: str  # Whose ways the payload and the reply follow.
    runner: str  # The client that runs the hook, which may have found it in another client's file.
    name: str
    moment: HookMoment
    session: str  # A subagent's is its parent's.
    subagent: str
    folder: Path
    cause: str  # Why a conversation starts, is compacted, stops or ends, in the client's word.
    transcript: str
    prompt: str
    reply: str
    is_continued: bool  # The turn went on because some hook would not let it stop.
    tool: str
    tool_input: object

    @property
    def files(self) -> list[str]:
        """Those that the tool edits. Each edit is given once: before it, where the client tells us then."""
        edits_at = "edit" if "edit" in CLIENTS[self.client].events.values() else "tool"
        is_edit = self.moment == edits_at and EDIT_TOOL.search(self.tool)
        return list(_paths(self.tool_input)) if is_edit and not self.tool.lower().startswith("mcp") else []

    @property
    def files_read(self) -> list[str]:
        if self.moment != "tool" or self.tool.lower().startswith("mcp"):
            return []
        if SHELL_TOOL.search(self.tool):
            return files_shown(as_object(self.tool_input), self.folder)
        return list(_paths(self.tool_input)) if READ_TOOL.fullmatch(self.tool) else []

    @property
    def carries_on(self) -> bool:
        """Whether this starts a context that takes the place of the process's last one."""
        return self.moment == "start" and self.cause in ("clear", "compact")

    @property
    def reaches_model(self) -> bool:
        """Whether the client passes on what this hook says."""
        if self.moment == "prompt":
            return not CLIENTS[self.client].is_editor
        return self.moment in ("start", "edit", "tool", "subagent")


def read_hook_call(client: str, raw: bytes, folder: Path) -> HookCall | None:
    """None for an event that means nothing to us. `folder` is for a payload that names none."""
    payload = json.loads(raw)

    def text(*keys: str) -> str:
        return next((payload[key] for key in keys if isinstance(payload.get(key), str) and payload[key]), "")

    runner = _runner(client, payload)
    if runner == "copilot":
        client = runner
    # Copilot CLI names every event but this one.
    name = text("hook_event_name", "hookEventName") or ("SubagentStart" if text("agentName") else "")
    if not (moment := CLIENTS[client].events.get(name)):
        return None
    subagent = text("agent_id")
    if moment == "subagent" and CLIENTS[client].subagent_tool not in (None, text("tool_name")):
        return None
    return HookCall(
        client,
        runner,
        name,
        "subagent_stop" if subagent and moment == "turn" else moment,
        session=text("parent_agent_id", "conversation_id", "session_id", "sessionId"),
        subagent=subagent,
        folder=(
            folder / native_path(text("cwd") or next(iter(payload.get("workspace_roots") or ()), "."))
        ).resolve(),
        cause=text("source", "trigger", "reason", "status"),
        transcript=text("transcript_path") if CLIENTS[client].has_transcript else "",
        prompt=text("prompt"),
        reply=text("last_assistant_message", "prompt_response", "text"),
        is_continued=payload.get("stop_hook_active") is True,
        tool=text("tool_name"),
        tool_input=payload.get("tool_input"),
    )


def _runner(client: str, payload: Json) -> str:
    """Variables alone would mislead, since they reach a client that is started from another's shell."""
    if client == "claude" and "cursor_version" in payload:
        return "cursor"
    if client in ("claude", "vscode", "copilot") and "timestamp" in payload:
        return "copilot" if os.environ.get("COPILOT_CLI") else "vscode"
    return client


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
    """The tags let `spoken` leave our own words out, so stored text must not be able to close them."""
    inert = re.sub(f"<(?=/?{OUR_TAG})", "&lt;", context)
    return f"<{OUR_TAG}>\n{inert}\n</{OUR_TAG}>"


def reply_to(hook: HookCall, context: str) -> Json:
    if hook.name == "beforeSubmitPrompt":
        return {"continue": True}
    if not context:
        return {}
    text = wrapped(context)
    if hook.client == "cursor":
        return {"additional_context": text}
    if hook.moment == "subagent" and CLIENTS[hook.client].subagent_tool:
        # Gemini CLI has no event for a subagent's start. What it does let a hook change is the brief.
        given = as_object(hook.tool_input)
        return _nested(hook, tool_input=given | {"prompt": f"{text}\n\n{given.get('prompt', '')}"})
    # Copilot CLI reads the top level, except before a tool. VS Code, which runs its hooks too, never does.
    top_level = {"additionalContext": text} if hook.client == "copilot" and hook.moment != "edit" else {}
    return top_level | _nested(hook, additionalContext=text)


def reply_to_go_on(hook: HookCall) -> Json:
    """What keeps an agent from stopping, because a message waits."""
    if hook.client == "cursor":
        return {"followup_message": MESSAGE_WAITS}
    block = {"decision": "block", "reason": MESSAGE_WAITS}
    return block | _nested(hook, **block) if hook.runner == "vscode" else block


def _nested(hook: HookCall, **fields: object) -> Json:
    return {"hookSpecificOutput": {"hookEventName": hook.name, **fields}}
