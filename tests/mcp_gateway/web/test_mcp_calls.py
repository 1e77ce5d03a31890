import json

import pytest

from mcp_gateway.web.mcp_calls import plain_call

HEADERS = {"content-type": "application/json", "accept": "application/json, text/event-stream"}
META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


def request(tool="get_tasks", version="2025-06-18", headers=None, params=None, **fields):
    given = HEADERS | ({"mcp-protocol-version": version} if version else {})
    sent = {"name": tool, "arguments": {"limit": 3}}
    if version == "2026-07-28":
        given |= {"mcp-method": "tools/call", "mcp-name": tool}
        sent["_meta"] = META
    message = {"jsonrpc": "2.0", "id": "é1", "method": "tools/call", "params": sent | (params or {})}
    return given | (headers or {}), json.dumps(message | fields).encode()


def is_plain(headers, body):
    return plain_call([(name.encode(), value.encode()) for name, value in headers.items()], body) is not None


@pytest.mark.parametrize("version", [None, "2024-11-05", "2025-11-25", "2026-07-28"])
@pytest.mark.parametrize("tool", ["get_tasks", "get_memory"])  # The second lacks an argument.
def test_a_plain_call_gets_the_very_reply_that_the_sdk_gives(gateway, workspace, version, tool):
    direct, through_sdk = request(tool, version), request(tool, version, {"accept": "*/*"})
    assert is_plain(*direct)
    assert not is_plain(*through_sdk)
    (status, reply), (sdk_status, sdk_reply) = (
        gateway.request(f"/mcp?workspace={workspace}", body, headers)
        for headers, body in (direct, through_sdk)
    )
    replies = [json.loads(each) for each in (reply, sdk_reply)]
    for each in replies:  # A warning names the other workspaces, which come and go.
        assert json.loads(each["result"]["content"][0].pop("text")) == each["result"]["structuredContent"]
        each["result"]["structuredContent"].pop("warnings", None)
    assert (status, replies[0]) == (sdk_status, replies[1])


@pytest.mark.parametrize(
    "odd",
    [
        {"jsonrpc": "1.0"},
        {"params": {"arguments": [1]}},
        {"params": {"name": 7}},
        {"version": "1999-01-01"},
        {"headers": {"content-type": "text/plain"}},
        {"headers": {"accept": "text/html"}},
        {"version": "2026-07-28", "headers": {"mcp-name": "forget"}},
        {"version": "2026-07-28", "headers": {"mcp-method": "tools/list"}},
        {"version": "2026-07-28", "params": {"_meta": {}}},
    ],
    ids=str,
)
def test_a_faulty_call_is_left_to_the_sdk_which_refuses_it(gateway, odd):
    headers, body = request(**odd)
    assert not is_plain(headers, body)
    status, reply = gateway.request("/mcp", body, headers)
    assert status >= 400 or "error" in json.loads(reply)
