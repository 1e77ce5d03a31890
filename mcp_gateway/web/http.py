"""What every route shares: reading a request within the limits, and replying in JSON."""

import asyncio
import time
from contextlib import suppress
from functools import lru_cache
from urllib.parse import unquote

import msgspec
from starlette.datastructures import QueryParams
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Receive

from mcp_gateway.core.arguments import BODY_BYTES_MAX
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.runtime.gateway import Gateway


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


class _Caller:
    """For use once the body is read. Starlette's `is_disconnected` costs a cancellation at each look."""

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._leaving: asyncio.Future[None] | None = None

    def leaving(self) -> asyncio.Future[None]:
        """Done when the caller has hung up, or has its reply."""
        self._leaving = self._leaving or asyncio.ensure_future(self._listen())
        return self._leaving

    async def has_hung_up(self) -> bool:
        leaving = self.leaving()
        await asyncio.sleep(0)
        return leaving.done()

    async def _listen(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass


def origin_of(request: Request) -> Origin:
    headers = dict(reversed(request.scope["headers"]))  # Of a repeated header, the first.
    query = query_of(request)

    def named(what: str) -> str | None:
        header = headers.get(b"fleetlog-" + what.encode(), b"").decode(errors="replace")
        return query.get(what) or unquote(header) or None

    scheme, _, token = headers.get(b"authorization", b"").decode("latin-1").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    caller = _Caller(request.receive)
    return Origin(
        bearer or None,
        named("workspace"),
        named("agent"),
        names_a_person=b"fleetlog-person" in headers,
        hung_up=caller.has_hung_up,
        leaving=caller.leaving,
        wait_ends=time.monotonic() + _wait_left(headers.get(b"fleetlog-wait-left", b"inf")),
    )


def query_of(request: Request) -> QueryParams:
    return _parsed_query(request.scope["query_string"])


_parsed_query = lru_cache(maxsize=4096)(QueryParams)  # An MCP client sends the same with every call.


def _wait_left(header: bytes) -> float:
    with suppress(ValueError):
        if (seconds := float(header)) >= 0:
            return seconds
    raise Refusal("invalid", "The header Fleetlog-Wait-Left must be a number of seconds, 0 or more.")


async def read_body(request: Request) -> bytes:
    too_large = Refusal(
        "too_large",
        f"A request is limited to {BODY_BYTES_MAX:,} bytes. Send it in parts.",
        limit=BODY_BYTES_MAX,
    )
    chunks, size = [], 0
    try:
        async for chunk in request.stream():
            size += len(chunk)
            if size <= BODY_BYTES_MAX:
                chunks.append(chunk)
            # A little more is read and dropped: a client that is still sending would not hear the answer.
            elif size > 4 * BODY_BYTES_MAX:
                break
    except ClientDisconnect:
        raise Refusal("invalid", "The request was cut off.") from None
    if size > BODY_BYTES_MAX:
        raise too_large
    return b"".join(chunks)


def json_response(value: object, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, media_type="application/json")


def refusal_response(refusal: Refusal) -> Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}.get(refusal.http_status)
    return json_response({"error": refusal.as_json()}, refusal.http_status, headers)
