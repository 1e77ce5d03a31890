"""What the MCP specification and the coding clients ask of `/mcp`, beyond tool calls that work."""

import json
import subprocess

import pytest

from fleetlog.coding_clients.protocol import PROTOCOL
from mcp_gateway.web.mcp_server import RESOURCES_PER_PAGE
from tests.harness import FLEETLOG
from tests.mcp_gateway.web.test_mcp_calls import HEADERS, request


@pytest.fixture
def post(gateway, workspace):
    def post(message, version=None):
        headers = HEADERS | ({"mcp-protocol-version": version} if version else {})
        status, reply = gateway.request(f"/mcp?workspace={workspace}", json.dumps(message).encode(), headers)
        return status, reply and json.loads(reply)

    return post


def rpc(method, number=1, /, **params):
    return {"jsonrpc": "2.0", "id": number, "method": method, "params": params}


@pytest.mark.parametrize("version", [None, "2025-11-25", "2026-07-28"])
def test_an_unknown_tool_is_a_protocol_error_that_names_a_near_one(gateway, version):
    headers, body = request("get_task", version)
    error = json.loads(gateway.request("/mcp", body, headers)[1])["error"]
    assert error["code"] == -32602
    assert "get_tasks" in error["message"]


@pytest.mark.parametrize("listed", ["tools", "prompts", "resources", "resources/templates"])
def test_a_cursor_that_no_list_gave_is_a_protocol_error(post, listed):
    assert post(rpc(f"{listed}/list", cursor="made-up"))[1]["error"]["code"] == -32602


def test_a_cursor_that_a_list_gave_leads_to_the_rest(post, call):
    memories = [
        {"origin": str(n), "content": f"Shelf {n} holds crate {n}."} for n in range(RESOURCES_PER_PAGE + 2)
    ]
    call("ingest", memories=memories, defer_vectors=True)
    first = post(rpc("resources/list"))[1]["result"]
    rest = post(rpc("resources/list", cursor=first["nextCursor"]))[1]["result"]
    assert (len(rest["resources"]), rest.get("nextCursor")) == (2, None)


@pytest.mark.parametrize(("version", "status"), [("2025-11-25", 200), ("2026-07-28", 405)])
def test_only_a_version_with_sessions_can_delete_one(gateway, version, status):
    with gateway.connect() as connection:
        assert connection.request("DELETE", "/mcp", None, {"MCP-Protocol-Version": version}).status == status


@pytest.mark.parametrize("version", [None, "2025-03-26"])
def test_a_batch_is_answered_in_its_order_and_one_bad_message_spoils_no_other(post, version):
    notice = {"jsonrpc": "2.0", "method": "notifications/initialized"}
    create = rpc("tools/call", 1, name="create_task", arguments={"title": "Count the crates"})
    status, replies = post(
        [notice, create, 7, rpc("tools/call", 2, name="get_tasks"), rpc("tools/list", 3)], version
    )
    assert (status, [reply["id"] for reply in replies]) == (200, [1, None, 2, 3])
    assert "error" in replies[1]
    assert [task["title"] for task in replies[2]["result"]["structuredContent"]["tasks"]] == [
        "Count the crates"
    ]
    assert post([notice], version) == (202, b"")


@pytest.mark.parametrize(("size", "version"), [(0, None), (101, None), (1, "2025-06-18")])
def test_a_batch_that_is_empty_too_long_or_of_a_later_version_is_refused(post, size, version):
    status, reply = post([rpc("ping", number) for number in range(size)], version)
    assert (status, "error" in reply) == (400, True)


def test_no_tool_seems_to_reach_other_systems(post):
    tools = post(rpc("tools/list"))[1]["result"]["tools"]
    assert {tool["annotations"]["openWorldHint"] for tool in tools} == {False}


def test_what_codex_shows_of_the_instructions_is_whole_and_agrees_with_the_protocol_block(post):
    opening = rpc(
        "initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo={"name": "t", "version": "1"}
    )
    shown = post(opening)[1]["result"]["instructions"][:250]
    assert "get_context" in shown
    for text in (shown, PROTOCOL.replace("`", "")):
        assert "Pass agent_id only if the connection has not named you." in text


def test_the_bridge_takes_a_batch_too(gateway, workspace, tmp_path):
    command = [*FLEETLOG, "mcp", "--url", gateway.url, "--workspace", workspace]
    client = {"name": "t", "version": "1"}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path, text=True
    ) as bridge:

        def ask(message):
            print(json.dumps(message), file=bridge.stdin, flush=True)
            return json.loads(bridge.stdout.readline())

        ask(rpc("initialize", protocolVersion="2025-03-26", capabilities={}, clientInfo=client))
        replies = ask(
            [rpc("ping", 2), {"jsonrpc": "2.0", "method": "notifications/initialized"}, rpc("tools/list", 3)]
        )
    assert [(reply["id"], list(reply["result"])) for reply in replies] == [(2, []), (3, ["tools"])]
