"""What every route shares: reading a request within the limits, and replying in JSON."""

import time
from contextlib import suppress
from urllib.parse import unquote

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from mcp_gateway.core.arguments import BODY_BYTES_MAX
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.runtime.gateway import Gateway


def gateway_of(request: Request) -> Gateway:
    gateway: Gateway = request.app.state.gateway
    return gateway


def origin_of(request: Request) -> Origin:
    def named(what: str) -> str | None:
        header = request.headers.get(f"fleetlog-{what}", "").encode("latin-1").decode(errors="replace")
        return (request.scope["query_string"] and request.query_params.get(what)) or unquote(header) or None

    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    bearer = token.strip() if scheme.lower() == "bearer" else ""
    is_person = "fleetlog-person" in request.headers
    return Origin(
        bearer or None,
        named("workspace"),
        named("agent"),
        names_a_person=is_person,
        hung_up=request.is_disconnected,
        wait_ends=time.monotonic() + _wait_left(request),
    )


def _wait_left(request: Request) -> float:
    with suppress(ValueError):
        if (seconds := float(request.headers.get("fleetlog-wait-left", "inf"))) >= 0:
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
