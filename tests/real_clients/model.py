"""A scripted model on loopback, which speaks the API of each client's own model."""

import itertools
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Say(NamedTuple):
    text: str


class Use(NamedTuple):
    """A call of one of fleetlog's tools."""

    tool: str
    arguments: dict


class Edit(NamedTuple):
    path: str
    old: str
    new: str


class Delegate(NamedTuple):
    """The start of a subagent, whose model answers at once."""

    brief: str


def responses_api(move, number):
    match move:
        case Say(text):
            item = {
                "type": "message",
                "role": "assistant",
                "content": [{"type": "output_text", "text": text}],
            }
        case Delegate(brief):
            item = {"type": "function_call", "namespace": "multi_agent_v1", "name": "spawn_agent"}
            item |= {"arguments": json.dumps({"message": brief}), "call_id": f"call-{number}"}
        case Use(tool, arguments):
            item = {"type": "function_call", "namespace": "mcp__fleetlog", "name": tool}
            item |= {"arguments": json.dumps(arguments), "call_id": f"call-{number}"}
        case Edit(path, old, new):
            patch = [
                "*** Begin Patch",
                f"*** Update File: {path}",
                "@@",
                f"-{old}",
                f"+{new}",
                "*** End Patch",
            ]
            item = {"type": "custom_tool_call", "name": "apply_patch"}
            item |= {"input": "\n".join(patch), "call_id": f"call-{number}"}
    response = {"response": {"id": f"response-{number}"}}
    yield json.dumps({"type": "response.created", **response})
    yield json.dumps({"type": "response.output_item.done", "item": item})
    yield json.dumps({"type": "response.completed", **response})


def gemini_api(move, number):
    match move:
        case Say(text):
            part = {"text": text}
        case Delegate(brief):
            arguments = {"agent_name": "generalist", "prompt": brief}
            part = {"functionCall": {"name": "invoke_agent", "args": arguments}}
        case Use(tool, arguments):
            part = {"functionCall": {"name": f"mcp_fleetlog_{tool}", "args": arguments}}
        case Edit(path, _, new):
            part = {
                "functionCall": {"name": "write_file", "args": {"file_path": path, "content": f"{new}\n"}}
            }
    yield json.dumps(
        {"candidates": [{"finishReason": "STOP", "content": {"role": "model", "parts": [part]}}]}
    )


def chat_api(move, number):
    def calling(name, arguments):
        function = {"name": name, "arguments": json.dumps(arguments)}
        return {
            "tool_calls": [{"index": 0, "id": f"call-{number}", "type": "function", "function": function}]
        }

    match move:
        case Say(text):
            delta = {"content": text}
        case Delegate(brief):
            naming = {"name": "scout", "description": "Look around", "agent_type": "general-purpose"}
            delta = calling("task", naming | {"prompt": brief})
        case Use(tool, arguments):
            delta = calling(f"fleetlog-{tool}", arguments)
        case Edit(path, old, new):
            delta = calling("edit", {"path": path, "old_str": old, "new_str": new})
    ending = "stop" if isinstance(move, Say) else "tool_calls"
    choice = {"index": 0, "finish_reason": ending, "delta": {"role": "assistant", **delta}}
    yield json.dumps(
        {"id": f"chat-{number}", "object": "chat.completion.chunk", "model": "scripted", "choices": [choice]}
    )
    yield "[DONE]"


APIS = {"/responses": responses_api, ":streamGenerateContent": gemini_api, "/chat/completions": chat_api}


class ScriptedModel(ThreadingHTTPServer):
    """Plays `script`, a generator of moves. Its code runs while the client waits for the next move."""

    def __init__(self, prompt, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.moves = itertools.chain(script, itertools.repeat(Say("That is all.")))
        self.requests = []  # All that the client sent with each request for a move.
        self.prompt, self.subagents_requests = prompt, []
        self.failure = None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next_move(self, request):
        if self.prompt not in request:
            self.subagents_requests.append(request)
            return Say("No, always round down. That is what I found.")  # Must not pass for the user's words.
        self.requests.append(request)
        try:
            return next(self.moves)
        except Exception as error:
            self.failure = error
            return Say("The script failed.")

    def handle_error(self, *_):
        """A client that was killed hears no reply."""


class ModelForAttempts(ScriptedModel):
    """Plays a script for each attempt of `fleetlog work`: the next of those listed under its task's title."""

    def __init__(self, scripts):
        super().__init__("", ())
        self._scripts = {title: iter(listed) for title, listed in scripts.items()}
        self._playing = {}
        self.briefs = {title: [] for title in scripts}  # The first request of each attempt.

    def next_move(self, request):
        try:
            agent = re.search(r"You are (\S+), and this is the task", request)[1]
            if agent not in self._playing:
                [title] = [title for title in self._scripts if f"Task: {title}" in request]
                self.briefs[title].append(request)
                self._playing[agent] = iter(next(self._scripts[title]))
            return next(self._playing[agent], Say("That is all."))
        except Exception as error:
            self.failure = error
            return Say("The script failed.")


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = self.rfile.read(int(self.headers["Content-Length"])).decode()
        api = next((api for mark, api in APIS.items() if mark in self.path), None)
        if not api:
            return self.send_error(404)
        # A request without tools is the client's own housekeeping, such as finding a title.
        is_turn = json.loads(request).get("tools") or "additional_tools" in request
        move = self.server.next_move(request) if is_turn else Say("Nothing to add.")
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in api(move, len(self.server.requests)):
            self.wfile.write(f"data: {event}\n\n".encode())
        return None

    def log_message(self, *_):
        pass
