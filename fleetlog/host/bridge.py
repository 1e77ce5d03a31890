"""MCP over stdio, relayed to a gateway's `/mcp`: a line in is a POST, and its reply a line out.

The gateway keeps no sessions, so after a restart there is nothing to restore: a request is just sent again.
"""

import base64
import http.client
import json
import os
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import BinaryIO

from fleetlog.connection import PASSING_CODES, RETRY_PAUSE_SECONDS, Connection, Json, as_object
from fleetlog.errors import FleetlogError, Unreachable
from fleetlog.host.checkout import checkout_arguments
from fleetlog.host.local_server import LocalServer
from fleetlog.host.paths import PathNames

PATIENCE_SECONDS = 45  # Most clients give up on a call after 60.
OPENING_SECONDS = (
    3  # A client waits for these answers before it starts, and Codex does not start without them.
)
OPENING_METHODS = (
    *("initialize", "server/discover", "ping"),
    *("tools/list", "prompts/list", "resources/list", "resources/templates/list"),
)
CALLS_AT_ONCE_MAX = 256
BATCH_VERSION = "2025-03-26"  # The one version of MCP in which a line may hold several requests.
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"
NAME_PARAMS = {"tools/call": "name", "prompts/get": "name", "resources/read": "uri"}
PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603
PASSING_STATUSES = (502, 503, 504)
# The agent is named at its first call. Any name on `tools/list` gets the shorter list of a named connection.
NAME_TO_COME = "bridge"

# Answers an opening request in the gateway's place, given the request, its headers and why.
OfflineAnswer = Callable[[Json, dict[str, str], FleetlogError], bytes]


class RelayedRequest:
    """One request in flight."""

    def __init__(self, request: Json, connection: Connection, *, is_opening: bool) -> None:
        self.request, self.connection = request, connection
        self.params = as_object(request.get("params"))
        self.is_opening = is_opening
        self.cancelled = threading.Event()
        self.arguments: Json = {}
        if request["method"] == "tools/call" and isinstance(self.params.get("arguments") or {}, dict):
            self.arguments = self.params["arguments"] = self.params.get("arguments") or {}
            self.arguments["request_id"] = self.arguments.get("request_id") or os.urandom(12).hex()

    @property
    def waits(self) -> bool:
        return bool(self.arguments.get("wait_seconds")) or self.request["method"] == "subscriptions/listen"

    def cancel(self) -> None:
        self.cancelled.set()
        self.connection.hang_up()  # That is how the gateway learns that nobody waits for a claim any more.


class Bridge:
    def __init__(
        self,
        gateway: Connection,
        name: Callable[[str | None], str],
        output: BinaryIO,
        *,
        server: LocalServer | None = None,
        paths: PathNames | None = None,
        tools: str | None = None,
        offline: OfflineAnswer | None = None,
        patience_seconds: float = PATIENCE_SECONDS,
    ) -> None:
        self._gateway, self._name, self._output, self._server = gateway, name, output, server
        self._paths, self._patience_seconds = paths, patience_seconds
        self._route = f"/mcp?tools={tools}" if tools else "/mcp"
        self._offline = offline
        self._has_reached_gateway = self._has_opened_offline = False
        self._version: str | None = None
        self._calls: dict[str, RelayedRequest] = {}
        self._idle: list[Connection] = []
        self._lock = threading.Lock()
        self._output_lock = threading.Lock()

    def serve(self, lines: Iterable[bytes]) -> None:
        with ThreadPoolExecutor(CALLS_AT_ONCE_MAX) as threads:
            try:
                for line in lines:
                    if line.strip():
                        self._take(line, threads)
            finally:
                # The client has left. Its writes may finish, but it must not be handed a claim.
                with self._lock:
                    for call in self._calls.values():
                        if call.waits:
                            call.cancel()

    def _take(self, line: bytes, threads: ThreadPoolExecutor) -> None:
        try:
            message = json.loads(line)
        except (ValueError, RecursionError) as error:
            self._send(_error(None, PARSE_ERROR, f"This line is not JSON: {error}"))
            return
        if isinstance(message, list) and message and self._version == BATCH_VERSION:
            threads.submit(self._answer_batch, [call for each in message if (call := self._accept(each))])
        elif call := self._accept(message):
            threads.submit(self._answer, call)

    def _accept(self, message: Json) -> RelayedRequest | None:
        match message:
            case {"method": str(), "id": str() | int() as request_id}:
                with self._lock:
                    call = self._new_call(message)
                    self._calls[repr(request_id)] = call
                return call
            case {"method": "notifications/cancelled", "params": {"requestId": request_id}}:
                with self._lock:
                    if cancelled := self._calls.get(repr(request_id)):
                        cancelled.cancel()
            case {"method": str()} if "id" not in message:
                pass  # Other notifications mean nothing to a gateway without sessions.
            case {"result": _} | {"error": _}:
                pass  # The gateway asks clients nothing.
            case _:
                self._send(_error(None, INVALID_REQUEST, "Send one JSON-RPC request on each line."))
        return None

    def _new_call(self, request: Json) -> RelayedRequest:
        gateway = self._gateway
        connect = partial(Connection, gateway.url, workspace=gateway.workspace, token=gateway.token)
        if request["method"] in OPENING_METHODS and not self._has_reached_gateway:
            return RelayedRequest(request, connect(timeout_seconds=OPENING_SECONDS), is_opening=True)
        return RelayedRequest(request, self._idle.pop() if self._idle else connect(), is_opening=False)

    def _answer(self, call: RelayedRequest) -> None:
        if reply := self._reply_to(call):
            self._send(reply)

    def _answer_batch(self, calls: list[RelayedRequest]) -> None:
        if replies := [reply for call in calls if (reply := self._reply_to(call))]:
            self._send(replies)

    def _reply_to(self, call: RelayedRequest) -> Json | None:
        """None if the client has cancelled the call."""
        request_id = call.request["id"]
        try:
            reply = self._open(call) if call.is_opening else self._relay_with_checkout(call)
        except Exception as error:  # Whatever went wrong, the client must not be left waiting.
            call.connection.close()
            advice = ""
            if isinstance(error, Unreachable) and call.arguments:
                advice = f" To write nothing twice, retry with request_id {call.arguments['request_id']}."
            reply = _error(request_id, INTERNAL_ERROR, f"{error}{advice}")
        if call.request["method"] == "initialize":
            self._version = as_object(reply.get("result")).get("protocolVersion")
        with self._lock:
            self._calls.pop(repr(request_id), None)
            if call.cancelled.is_set():
                call.connection.close()
                return None
            if not call.is_opening:
                self._idle.append(call.connection)
        return reply | {"id": request_id}

    def _open(self, call: RelayedRequest) -> Json:
        try:
            with call.connection:
                return self._relay_patiently(call)
        except FleetlogError as error:
            if not self._offline:
                raise
            self._has_opened_offline = True
            return _decoded(self._offline(call.request, self._protocol_headers(call), error))

    def _is_worth_opening_late(self) -> bool:
        """Only a gateway that starts on this host may keep the client waiting, and only once."""
        return not self._has_opened_offline and self._server is not None and self._server.is_ours_to_start()

    def _relay_with_checkout(self, call: RelayedRequest) -> Json:
        tool = call.params.get("name") if call.arguments else None
        added = checkout_arguments(self._paths.root, tool, call.arguments) if self._paths else {}
        call.arguments |= added
        reply = self._relay_patiently(call)
        if added and _refusal_code(reply) == "invalid":
            for name in added:
                del call.arguments[name]
            return self._relay_patiently(call)
        return reply

    def _relay_patiently(self, call: RelayedRequest) -> Json:
        is_listing = call.request["method"] == "tools/list"
        call.connection.agent = self._gateway.agent or (NAME_TO_COME if is_listing else None)
        if call.request["method"] == "tools/call":
            thread = as_object(call.params.get("_meta")).get("threadId")  # Codex names it.
            call.connection.agent = self._name(thread if isinstance(thread, str) else None)
            if self._paths:
                call.arguments |= self._paths.in_arguments(str(call.params.get("name")), call.arguments)
        deadline = None
        while True:
            try:
                reply = self._relay(call)
            except Unreachable:
                if call.is_opening and not self._is_worth_opening_late():
                    raise
                deadline = deadline or time.monotonic() + self._patience_seconds
                if call.cancelled.wait(RETRY_PAUSE_SECONDS) or time.monotonic() >= deadline:
                    raise
                if self._server:
                    self._server.ensure_started(deadline)
                continue
            if _refusal_code(reply) not in PASSING_CODES:
                return reply
            deadline = deadline or time.monotonic() + self._patience_seconds / 2  # Each try takes a while.
            if call.cancelled.wait(RETRY_PAUSE_SECONDS) or time.monotonic() >= deadline:
                return reply

    def _relay(self, call: RelayedRequest) -> Json:
        body = json.dumps(call.request).encode()
        response = call.connection.request("POST", self._route, body, self._protocol_headers(call))
        if self._server:
            self._server.note_answer()
        try:
            is_stream = response.headers.get_content_type() == "text/event-stream"
            reply = self._read_stream(response) if is_stream else _decoded(response.read())
        except (OSError, http.client.HTTPException) as error:
            call.connection.close()
            raise Unreachable(f"The gateway at {self._gateway.url} hung up ({error}).") from error
        if "jsonrpc" in reply:
            self._has_reached_gateway = True
            return reply
        fallback = f"{self._gateway.url} answered HTTP {response.status}, not as a fleetlog gateway would."
        message = as_object(reply.get("error")).get("message", fallback)
        raise Unreachable(message) if response.status in PASSING_STATUSES else FleetlogError(message)

    def _read_stream(self, response: http.client.HTTPResponse) -> Json:
        """Pass on the notifications that come before the reply."""
        reply = None
        for line in response:
            message = _decoded(line.removeprefix(b"data:")) if line.startswith(b"data:") else {}
            if "method" in message:
                self._send(message)
            elif message:
                reply = message
        if reply is None:
            raise ConnectionError("the stream ended before the reply")
        return reply

    def _protocol_headers(self, call: RelayedRequest) -> dict[str, str]:
        """Since 2026-07-28 each request names its version, and headers repeat what it asks for."""
        method = call.request["method"]
        agreed = self._version if method != "initialize" else None
        named = {
            "MCP-Protocol-Version": as_object(call.params.get("_meta")).get(VERSION_KEY, agreed),
            "Mcp-Method": method,
            "Mcp-Name": call.params.get(NAME_PARAMS.get(method, "")),
        }
        headers = {name: _header_value(value) for name, value in named.items() if isinstance(value, str)}
        return {"Accept": "application/json, text/event-stream", **headers}

    def _send(self, message: Json | list[Json]) -> None:
        with self._output_lock:
            self._output.write(json.dumps(message, separators=(",", ":")).encode() + b"\n")
            self._output.flush()


def _refusal_code(reply: Json) -> object:
    content = as_object(as_object(reply.get("result")).get("structuredContent"))
    return as_object(content.get("error")).get("code")


def _header_value(text: str) -> str:
    if text.isascii() and text.isprintable() and text == text.strip() and not text.startswith("=?"):
        return text
    return f"=?base64?{base64.b64encode(text.encode(errors='replace')).decode()}?="


def _decoded(body: bytes) -> Json:
    try:
        return as_object(json.loads(body))
    except ValueError:
        return {}


def _error(request_id: object, code: int, message: str) -> Json:
    return {"jsonrpc": "2.0", "id": request_id, "error": {"code": code, "message": message}}
