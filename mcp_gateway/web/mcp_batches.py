"""JSON-RPC batches, which only MCP 2025-03-26 has. The SDK takes none, so it gets their messages singly."""

from collections.abc import Awaitable, Callable

import msgspec
from mcp.types import INVALID_REQUEST
from starlette.responses import JSONResponse, Response

MESSAGES_MAX = 100
VERSIONS = (b"2025-03-26", None)  # That version had no header to name itself by.
JSON = "application/json"


def read_batch(headers: list[tuple[bytes, bytes]], body: bytes) -> list[msgspec.Raw] | None:
    """None for all else, which the SDK answers or refuses."""
    if not body.lstrip().startswith(b"[") or dict(headers).get(b"mcp-protocol-version") not in VERSIONS:
        return None
    try:
        return msgspec.json.decode(body, type=list[msgspec.Raw])
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None


async def answer(batch: list[msgspec.Raw], answer_one: Callable[[bytes], Awaitable[Response]]) -> Response:
    """The messages take effect in their order."""
    if not 0 < len(batch) <= MESSAGES_MAX:
        error = {"code": INVALID_REQUEST, "message": f"A batch holds from 1 to {MESSAGES_MAX} messages."}
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 400)
    replies = []
    for message in batch:
        response = await answer_one(bytes(message))
        if response.body and not response.headers.get("content-type", "").startswith(JSON):
            return response  # The request's headers are at fault, and so for every message.
        if response.body:
            replies.append(bytes(response.body))
    return Response(b"[%b]" % b",".join(replies), media_type=JSON) if replies else Response(status_code=202)
