"""Scripted coding agents: they run what `fleetlog connect` wrote, with the payloads that clients document."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import uuid

import psutil

from fleetlog.coding_clients import CLIENTS
from fleetlog.host.processes import is_gone
from fleetlog.host.seat import STATE_FOLDER
from tests.harness import FLEETLOG, eventually, run_fleetlog


def connected_repository(folder, url, *clients):
    subprocess.run(["git", "init", "-q", folder], check=True)
    for client in clients:
        assert run_fleetlog("connect", client, "--url", url, cwd=folder).returncode == 0
    return folder


def dismiss_watchers(home):
    """With no conversation on file, each watcher leaves by itself."""
    state = home.joinpath(*STATE_FOLDER)

    def are_gone():
        shutil.rmtree(state / "conversations", ignore_errors=True)
        return not watchers(home)

    eventually(are_gone)


def watchers(home):
    """The process ids of those that run."""
    found = []
    for note in home.joinpath(*STATE_FOLDER).glob("notes/watcher-*.json"):
        with contextlib.suppress(FileNotFoundError):
            if not is_gone(process := json.loads(note.read_text())["process"]):
                found.append(int(process.partition("@")[0]))
    return found


def run_here(command, payload, variables):
    """The test's own process stands for the client."""
    environment = os.environ | variables
    ran = subprocess.run(
        command, shell=True, input=payload, capture_output=True, text=True, env=environment, timeout=60
    )
    return ran.returncode, ran.stdout, ran.stderr


class ClientProcess:
    """A client of its own, which can be killed. It runs hooks, and calls tools through one bridge."""

    SCRIPT = """
import json, os, subprocess, sys
bridge = None
for line in sys.stdin:
    command, text, variables = json.loads(line)
    given = {"text": True, "env": os.environ | variables}
    if isinstance(command, str):
        ran = subprocess.run(command, shell=True, input=text, capture_output=True, **given)
        print(json.dumps([ran.returncode, ran.stdout, ran.stderr]), flush=True)
    else:
        bridge = bridge or subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **given)
        print(text, file=bridge.stdin, flush=True)
        print(bridge.stdout.readline(), end="", flush=True)
"""

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen([sys.executable, "-c", self.SCRIPT], text=True, **pipes)

    def __call__(self, command, text, variables):
        print(json.dumps([command, text, variables]), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())

    def kill(self):
        """With all its descendants, as Copilot CLI ends."""
        if self.process.poll() is None:
            for process in [self.process, *psutil.Process(self.process.pid).children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
            self.process.communicate()


class Agent:
    def __init__(self, client, root, run=run_here, *, hooks_of=None):
        self.client, self.root, self.run, self.session = client, root, run, str(uuid.uuid4())
        self.hooks_of = hooks_of or client
        self.transcript = root.parent / f"{self.session}.jsonl"
        self.transcript.touch()

    def reply(self, event, **fields):
        """What the hook prints."""
        [entry] = json.loads((self.root / CLIENTS[self.hooks_of].hooks_file).read_text())["hooks"][event]
        command = entry.get("hooks", [entry])[0]["command"]
        if self.client == "cursor":
            common = {"conversation_id": self.session, "workspace_roots": [str(self.root)]}
        else:
            common = {"session_id": self.session, "cwd": str(self.root)}
        if self.client in ("vscode", "copilot", "gemini"):
            common["timestamp"] = "2030-01-02T03:04:05.678Z"
        payload = {**common, "transcript_path": str(self.transcript), "hook_event_name": event, **fields}
        payload = json.dumps({name: value for name, value in payload.items() if value is not None})
        status, printed, errors = self.run(
            command, payload, {"COPILOT_CLI": "1"} if self.client == "copilot" else {}
        )
        assert (status, errors) == (0, "")
        return json.loads(printed or "{}")

    def hook(self, event, **fields):
        """The context that the hook gives the agent, from where its client looks for it."""
        reply = self.reply(event, **fields)
        if self.client == "cursor" or not reply:
            return reply.get("additional_context", "")
        if self.client == "copilot" and event != "PreToolUse":
            return reply["additionalContext"]
        context = reply["hookSpecificOutput"]["additionalContext"]
        assert reply == {"hookSpecificOutput": {"hookEventName": event, "additionalContext": context}}
        return context

    def tool(self, name, meta=None, **arguments):
        """Call a tool through the bridge. The agent must run in a `ClientProcess`."""
        line = json.loads((self.root / CLIENTS[self.client].hooks_file).read_text())
        url = re.search(r"--url ([^\s;]+)", str(line))[1]
        command = [
            *FLEETLOG,
            "mcp",
            "--client",
            self.client,
            "--repo",
            str(self.root),
            "--url",
            url,
            "--no-serve",
        ]
        params = {"name": name, "arguments": arguments, "_meta": meta or {}}
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        variables = {"COPILOT_AGENT_SESSION_ID": self.session} if self.client == "copilot" else {}
        return self.run(command, json.dumps(request), variables)["result"]["structuredContent"]

    def event(self, moment):
        return next(name for name, meant in CLIENTS[self.client].events.items() if meant == moment)

    def read_file(self, **fields):
        return self.hook(self.event("tool"), tool_name="Read", tool_input={"file_path": "cart.py"}, **fields)

    def end(self, reason="other"):
        assert self.reply(self.event("end"), reason=reason) == {}

    def start(self, source="startup"):
        return self.hook("sessionStart" if self.client == "cursor" else "SessionStart", source=source)

    def edit(self, name):
        path = str(self.root / name)
        patch = f"*** Begin Patch\n*** Update File: {name}\n@@\n-a\n+b\n*** End Patch"
        event, tool, tool_input = {
            "claude": ("PreToolUse", "Edit", {"file_path": path}),
            "codex": ("PreToolUse", "apply_patch", {"command": patch}),
            "cursor": ("postToolUse", "Write", {"file_path": path}),
            "vscode": ("PreToolUse", "multi_replace_string_in_file", {"replacements": [{"filePath": path}]}),
            "copilot": ("PreToolUse", "Edit", {"path": path}),
            "gemini": ("AfterTool", "replace", {"file_path": path}),
        }[self.client]
        return self.hook(event, tool_name=tool, tool_input=tool_input)

    def turn(self, prompt, reply):
        match self.client:
            case "claude" | "codex":
                self.write("user", prompt)
                self.hook("Stop", stop_hook_active=False, last_assistant_message=reply)
                self.write("assistant", reply)
            case "cursor":
                self.hook("beforeSubmitPrompt", prompt=prompt)
                self.hook("afterAgentResponse", text=reply)
            case "vscode":
                self.hook("UserPromptSubmit", prompt=prompt)
                self.hook("Stop", stop_hook_active=False)
            case "copilot":
                self.hook("UserPromptSubmit", prompt=prompt, transcript_path=None)
                self.write("user", prompt)
                self.write("assistant", reply)
                self.hook("Stop", stop_hook_active=False)
            case "gemini":
                self.hook("AfterAgent", prompt=prompt, prompt_response=reply)

    def compact(self):
        self.hook(
            {"cursor": "preCompact", "gemini": "PreCompress"}.get(self.client, "PreCompact"), trigger="auto"
        )

    def write(self, role, text):
        if self.client == "codex":
            message = {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}
            line = {"type": "response_item", "payload": message}
        elif self.client == "copilot":
            line = {"type": f"{role}.message", "data": {"content": text}}
        else:
            line = {"type": role, "message": {"role": role, "content": text}}
        with self.transcript.open("a") as transcript:
            print(json.dumps(line), file=transcript)
