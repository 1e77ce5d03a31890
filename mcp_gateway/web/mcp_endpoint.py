"""`/mcp`: Streamable HTTP and the older SSE transport at one address.

No protocol state is kept for either, so a client that outlives the gateway carries on without a new
handshake. An SSE client's messages go through the same stateless handler, and the replies down its stream.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import urlencode

import msgspec
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.types import Message, Receive, Scope, Send

from mcp_gateway.core.parsing import without_lone_surrogates
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.admission import authorise
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.pipeline.operation import OperationTable, tools_among
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.runtime.waits import Cue
from mcp_gateway.web import mcp_batches, mcp_calls
from mcp_gateway.web.http import origin_of, query_of, read_body, refusal_response
from mcp_gateway.web.mcp_server import build_server, tools_in

SESSION_HEADER = "mcp-session-id"
VERSION_HEADER = "mcp-protocol-version"
KEEPALIVE_SECONDS = 15
RETRY = "retry: 500\n"  # Milliseconds until a client connects again.
STREAM_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
REPLIES_QUEUED_MAX = 1000


class RpcHeading(msgspec.Struct):
    """Just enough of a JSON-RPC message to route it."""

    class Params(msgspec.Struct, rename="camel"):
        request_id: Any = None

    id: Any = None
    method: str | None = None
    params: Params | None = None


@dataclass
class EventStream:
    token: str | None
    replies: asyncio.Queue[bytes] = field(default_factory=lambda: asyncio.Queue(REPLIES_QUEUED_MAX))
    answering: set[asyncio.Task[None]] = field(default_factory=set)
    is_closed: bool = False

    async def hung_up(self) -> bool:
        return self.is_closed


class McpEndpoint:
    def __init__(self, gateway: Gateway, operations: OperationTable) -> None:
        self._gateway = gateway
        self._tools = tools_among(operations)
        self.manager = StreamableHTTPSessionManager(
            build_server(gateway, operations), json_response=True, stateless=True
        )
        self._streams: dict[str, EventStream] = {}
        self._cancelled: dict[tuple[str, str], bool] = {}  # By session and id, for each request in progress.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            response = await self._route(request)
        except Refusal as refusal:
            response = refusal_response(refusal)
        await response(scope, receive, send)

    async def _route(self, request: Request) -> Response:
        origin = origin_of(request)
        if groups := query_of(request).get("tools"):
            tools_in(groups, self._tools)
        if request.method != "POST":
            return await self._answer_without_body(request, origin)
        await authorise(self._gateway, origin.token, catch_up=False)
        body = without_lone_surrogates(await read_body(request))
        if session := query_of(request).get("session_id"):
            return self._accept_for_stream(request, body, origin, session)
        return await self._answer(request.scope, body, origin, request.headers.get(SESSION_HEADER))

    async def _answer_without_body(self, request: Request, origin: Origin) -> Response:
        # An SSE client that connects again names its version, but never a session.
        wants_stream = (
            request.method == "GET"
            and SESSION_HEADER not in request.headers
            and request.headers.get(VERSION_HEADER) in mcp_calls.HANDSHAKE_VERSIONS
        )
        if wants_stream and not self._gateway.is_open:
            # An EventSource gives up for good on an error status, but comes back after an empty stream.
            return Response(f"{RETRY}\n", media_type="text/event-stream", headers=STREAM_HEADERS)
        await authorise(self._gateway, origin.token)
        if wants_stream:
            return self._open_stream(request, origin)
        if request.headers.get(VERSION_HEADER) not in mcp_calls.HANDSHAKE_VERSIONS:
            return Response(status_code=405, headers={"Allow": "POST"})  # There is no session to end.
        status = 200 if request.method == "DELETE" else 405
        return Response(status_code=status, headers={"Allow": "POST, DELETE"})

    async def _answer(self, scope: Scope, body: bytes, connection: Origin, session: str | None) -> Response:
        if (batch := mcp_batches.read_batch(scope["headers"], body)) is None:
            return await self._answer_one(scope, body, connection, session)
        return await mcp_batches.answer(batch, lambda one: self._answer_one(scope, one, connection, session))

    async def _answer_one(
        self, scope: Scope, body: bytes, connection: Origin, session: str | None
    ) -> Response:
        call = mcp_calls.plain_call(scope["headers"], body)
        heading = RpcHeading(call.id) if call else _heading(body)
        key = session or "", repr(heading.id)
        if heading.method == "notifications/cancelled" and heading.params and session:
            cancelled = session, repr(heading.params.request_id)
            if cancelled in self._cancelled:
                self._cancelled[cancelled] = True
                self._gateway.waits.wake(Origin(session=session).cancellation)

        async def hung_up() -> bool:
            # In this order, since a cancellation may come during the await.
            return await connection.hung_up() or self._cancelled.get(key, False)

        origin = Origin(
            connection.token,
            connection.workspace,
            connection.agent,
            session,
            is_mcp=True,
            hung_up=hung_up,
            leaving=connection.leaving,
        )
        self._cancelled[key] = False
        try:
            if call and (call.method == "ping" or call.params.name in self._tools):
                reply = await mcp_calls.answer(self._gateway, self._tools, call, origin)
                return Response(reply, media_type="application/json")
            response = await through_app(
                self.manager.handle_request, {**scope, "fleetlog.origin": origin}, body
            )
        finally:
            self._cancelled.pop(key, None)
        if heading.method == "initialize" and response.status_code == 200:
            # A session id is a label and grants nothing, so any gateway accepts it, even after a restart.
            response.headers[SESSION_HEADER] = os.urandom(16).hex()
        return response

    def _open_stream(self, request: Request, origin: Origin) -> Response:
        session, stream = os.urandom(16).hex(), EventStream(origin.token)
        # The client posts to this address, so the query that names its workspace and agent must be in it.
        # So must a load balancer's name for this gateway, which is the only one that has the stream.
        way_back = {"gateway": name} if (name := request.headers.get("fleetlog-gateway")) else {}
        query = urlencode({**request.query_params, **way_back, "session_id": session})
        greeting = f"{RETRY}event: endpoint\ndata: {request.url.path}?{query}\n\n"

        async def events() -> AsyncIterator[bytes]:
            self._streams[session] = stream
            try:
                yield greeting.encode()
                while stream.answering or not stream.replies.empty() or not self._gateway.is_draining:
                    if stream.replies.empty():
                        await self._gateway.waits.sleep([Cue(("reply", session))], KEEPALIVE_SECONDS)
                    if stream.replies.empty():
                        yield b": still here\n\n"
                    else:
                        yield b"event: message\ndata: " + stream.replies.get_nowait() + b"\n\n"
            finally:
                stream.is_closed = True
                self._gateway.waits.wake(Origin(session=session).cancellation)
                del self._streams[session]

        return StreamingResponse(events(), media_type="text/event-stream", headers=STREAM_HEADERS)

    def _accept_for_stream(self, request: Request, body: bytes, origin: Origin, session: str) -> Response:
        stream = self._streams.get(session)
        if stream is None or stream.token != origin.token:
            raise Refusal("not_found", "This event stream has ended. Connect again.")
        if len(stream.answering) + stream.replies.qsize() >= REPLIES_QUEUED_MAX:
            raise Refusal(
                "unavailable", "Too many replies wait on this event stream. Read them first.", http_status=429
            )
        headers = [
            (b"accept", b"application/json, text/event-stream"),
            (b"content-type", b"application/json"),
        ]
        scope = {**request.scope, "headers": headers}

        async def answer() -> None:
            response = await self._answer(scope, body, replace(origin, hung_up=stream.hung_up), session)
            if response.body:
                stream.replies.put_nowait(bytes(response.body))

        stream.answering.add(task := asyncio.create_task(answer()))
        task.add_done_callback(stream.answering.discard)
        task.add_done_callback(lambda _: self._gateway.waits.wake(Cue(("reply", session))))
        return Response("Accepted", status_code=202)


def _heading(body: bytes) -> RpcHeading:
    try:
        return msgspec.json.decode(body, type=RpcHeading)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return RpcHeading()  # The SDK says what is wrong with it.


async def through_app(
    app: Callable[[Scope, Receive, Send], Awaitable[None]], scope: Scope, body: bytes
) -> Response:
    """Run an ASGI app on a body that has been read already, and gather its reply."""
    unread, sent = [body], []

    async def receive() -> Message:
        if unread:
            return {"type": "http.request", "body": unread.pop()}
        return await asyncio.Future()

    async def send(message: Message) -> None:
        sent.append(message)

    await app(scope, receive, send)
    start, *parts = sent
    response = Response(b"".join(part.get("body", b"") for part in parts), start["status"])
    response.raw_headers = list(start["headers"])
    return response
