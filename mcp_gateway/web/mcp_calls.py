"""Tool calls, which are nearly all of MCP's traffic, answered without the SDK.

The SDK spends longer on a request than most tools do. Only a plain, well-formed call or ping is taken here:
the SDK gets all else, and says what is wrong with it.
"""

from importlib.metadata import version
from typing import Any, Literal

import msgspec
from mcp.types import CLIENT_CAPABILITIES_META_KEY, PROTOCOL_VERSION_META_KEY, SERVER_INFO_META_KEY
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from msgspec import Raw, Struct

from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.dispatch import dispatch
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.pipeline.operation import Operation, OperationTable
from mcp_gateway.runtime.gateway import Gateway

NAME, VERSION = "fleetlog", version("fleetlog")
# The versions that open with `initialize`. A client that names none speaks one of them.
HANDSHAKE_VERSIONS = frozenset({None, *HANDSHAKE_PROTOCOL_VERSIONS})
STATELESS_VERSION = "2026-07-28"
_STATELESS_FIELDS = {
    "resultType": "complete",
    "_meta": {SERVER_INFO_META_KEY: {"name": NAME, "version": VERSION}},
}


class Params(Struct, frozen=True, forbid_unknown_fields=True):
    name: str = ""
    arguments: dict[str, Any] | None = None
    meta: dict[str, Any] = msgspec.field(name="_meta", default_factory=dict)


class PlainCall(Struct, frozen=True, forbid_unknown_fields=True):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call", "ping"]
    params: Params = msgspec.field(default_factory=Params)

    @property
    def is_stateless(self) -> bool:
        return PROTOCOL_VERSION_META_KEY in self.params.meta


_decode = msgspec.json.Decoder(PlainCall).decode
_encode = msgspec.json.Encoder().encode


def plain_call(raw_headers: list[tuple[bytes, bytes]], body: bytes) -> PlainCall | None:
    try:
        call = _decode(body)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        return None
    headers = dict(raw_headers)
    if (
        len(headers) < len(raw_headers)
        or headers.get(b"content-type", b"").partition(b";")[0] != b"application/json"
        or b"application/json" not in headers.get(b"accept", b"").replace(b" ", b"").split(b",")
        or (call.method == "tools/call") != bool(call.params.name)
    ):
        return None
    named = headers.get(b"mcp-protocol-version")
    protocol = None if named is None else named.decode("latin-1")
    if not call.is_stateless:
        return call if protocol in HANDSHAKE_VERSIONS else None
    agrees = (
        protocol == call.params.meta[PROTOCOL_VERSION_META_KEY] == STATELESS_VERSION
        and isinstance(call.params.meta.get(CLIENT_CAPABILITIES_META_KEY), dict)
        and headers.get(b"mcp-method") == call.method.encode() == b"tools/call"
        and headers.get(b"mcp-name") == call.params.name.encode()
    )
    return call if agrees else None


async def answer(gateway: Gateway, tools: OperationTable, call: PlainCall, origin: Origin) -> bytes:
    result: dict[str, object] = {}
    if call.method == "tools/call":
        reply, is_error = await call_tool(gateway, tools[call.params.name], call.params.arguments, origin)
        encoded = _encode(reply)
        content = [{"type": "text", "text": encoded.decode()}]
        result = {"content": content, "structuredContent": Raw(encoded), "isError": is_error}
    if call.is_stateless:
        result |= _STATELESS_FIELDS
    return _encode({"jsonrpc": "2.0", "id": call.id, "result": result})


async def call_tool(
    gateway: Gateway, operation: Operation, arguments: dict[str, Any] | None, origin: Origin
) -> tuple[dict[str, Any], bool]:
    """The tool's reply, and whether that is an error."""
    try:
        return await dispatch(gateway, operation, arguments or {}, origin), False
    except Refusal as refusal:
        return {"error": refusal.as_json()}, True
