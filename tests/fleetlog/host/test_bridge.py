import contextlib
import io
import json
import os
import signal
import socket
import subprocess
import threading

import anyio
import pytest
from mcp import Client, StdioServerParameters

from fleetlog.connection import Connection
from fleetlog.host.bridge import Bridge
from fleetlog.host.local_server import LocalServer
from fleetlog.host.processes import find_process, read_with_psutil
from fleetlog.host.repository import find_repository
from tests.fleetlog.agents import Agent, connected_repository
from tests.harness import FLEETLOG, eventually, free_port


def request(number, tool, **arguments):
    params = {"name": tool, "arguments": arguments}
    return {"jsonrpc": "2.0", "id": number, "method": "tools/call", "params": params}


class RawClient:
    """Speaks to a bridge line by line."""

    def __init__(self, *options, **settings):
        command = [*FLEETLOG, "mcp", *options]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, **settings)

    def send(self, message):
        self.process.stdin.write(
            (message if isinstance(message, bytes) else json.dumps(message).encode()) + b"\n"
        )
        self.process.stdin.flush()

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def call(self, tool, **arguments):
        self.send(request("call", tool, **arguments))
        return self.receive()["result"]["structuredContent"]

    def close(self):
        """What the bridge still wrote."""
        return b"" if self.process.stdin.closed else self.process.communicate(timeout=30)[0]


pytestmark = pytest.mark.usefixtures("own_host")


@pytest.fixture
def bridge(tmp_path):
    started = []

    def start(url, *options, cwd=tmp_path, **settings):
        started.append(RawClient("--url", url, *options, cwd=cwd, **settings))
        return started[-1]

    yield start
    for client in started:
        client.close()


@pytest.mark.anyio
async def test_the_official_client_works_in_both_eras_and_through_a_crash(start_gateway, tmp_path):
    gateway = start_gateway("--model", "none")
    shop = connected_repository(tmp_path / "shop", gateway.url, "claude")
    entry = json.loads((shop / ".mcp.json").read_text())["mcpServers"]["fleetlog"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], cwd=shop)
    async with Client(server, mode="legacy") as old, Client(server) as new:
        assert old.protocol_version < "2026-07-28" <= new.protocol_version
        for client in (old, new):
            assert "remember" in [tool.name for tool in (await client.list_tools()).tools]
            await client.call_tool("save_skill", {"slug": "scan", "content": "Run the scanner"})
            assert "scanner" in (await client.get_prompt("scan")).messages[0].content.text
            assert (await client.call_tool("get_memory", {"id": "missing"})).is_error

        gateway.kill()
        async with anyio.create_task_group() as calls:
            for number, client in enumerate([old, new] * 25):
                calls.start_soon(client.call_tool, "create_task", {"title": f"Task {number}"})
            await anyio.to_thread.run_sync(gateway.start)
        tasks = (await new.call_tool("get_tasks", {"limit": 100})).structured_content
    assert sorted(task["title"] for task in tasks["tasks"]) == sorted(f"Task {n}" for n in range(50))
    assert tasks["workspace"] == find_repository(shop).workspace()
    assert len({task["created_by"] for task in tasks["tasks"]}) == 2


@pytest.mark.anyio
async def test_a_client_starts_without_the_gateway_and_works_once_it_is_back(start_gateway, tmp_path):
    gateway = start_gateway("--model", "none")
    gateway.kill()
    options = ["--url", gateway.url, "--workspace", "shop", "--no-serve", "--tools", "work"]
    command, *arguments = [*FLEETLOG, "mcp", *options]
    server = StdioServerParameters(command=command, args=arguments, cwd=tmp_path)
    async with Client(server, mode="legacy") as old, Client(server) as new:
        assert old.protocol_version < "2026-07-28" <= new.protocol_version
        listed = []
        for client in (old, new):
            assert f"No gateway answers at {gateway.url}" in client.instructions
            assert (await client.list_prompts()).prompts == []
            listed.append((await client.list_tools()).tools)

        await anyio.to_thread.run_sync(gateway.start)
        for client in (old, new):
            assert not (await client.call_tool("create_task", {"title": "Back"})).is_error
        async with Client(server) as later:
            assert "No gateway" not in later.instructions
            assert later.server_capabilities == new.server_capabilities
            assert listed == [(await later.list_tools()).tools] * 2


def test_a_port_that_never_answers_does_not_hold_up_the_handshake(bridge):
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    with socket.create_server(("127.0.0.1", 0)) as silent:
        client = bridge(f"127.0.0.1:{silent.getsockname()[1]}")
        client.send({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello})
        result = client.receive()["result"]
    assert result["protocolVersion"] == "2025-06-18" and "timed out" in result["instructions"]


def test_a_write_whose_reply_is_lost_is_made_once(bridge, gateway, workspace, call):
    def relay(listener):
        replies_to_lose = [True]
        while True:
            with listener.accept()[0] as near, socket.create_connection(("127.0.0.1", gateway.port)) as far:
                asked = b""
                while not asked.endswith(b"}"):
                    asked += near.recv(65536)
                far.sendall(asked.replace(b"%d" % listener.getsockname()[1], b"%d" % gateway.port, 1))
                reply = b""
                while not reply.endswith(b"}"):
                    reply += far.recv(65536)
                is_the_write = asked.startswith(b"POST /mcp")
                near.sendall(b"" if is_the_write and replies_to_lose and replies_to_lose.pop() else reply)
                if asked.startswith(b"POST /api/end_agent"):
                    return

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=relay, args=[listener], daemon=True).start()
        client = bridge(f"127.0.0.1:{listener.getsockname()[1]}", "--workspace", workspace, "--no-serve")
        created = client.call("create_task", title="Once")
        client.close()
    assert [task["id"] for task in call("get_tasks")["tasks"]] == [created["id"]]


@pytest.mark.parametrize("leaves", [False, True])
def test_a_wait_blocks_no_other_call_and_takes_no_claim_once_abandoned(
    bridge, gateway, workspace, call, leaves
):
    call("claim_topic", topic_name="deploy", agent_id="ana")
    client = bridge(gateway.url, "--workspace", workspace)
    client.send(request(1, "claim_topic", topic_name="deploy", wait_seconds=50))
    assert client.call("get_board")["claims"][0]["holder"] == "ana"
    if leaves:
        assert client.close() == b""
    else:
        client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": 1}})
        client.call("get_board")
    call("release_topic", topic_name="deploy", agent_id="ana")
    call("log_observation", content="A write that queues behind any claim")
    assert call("claim_topic", topic_name="deploy", agent_id="bo")["holder"] == "bo"
    assert client.close() == b""


@pytest.mark.parametrize("client", ["claude", "cursor"])
@pytest.mark.parametrize("hook_first", [True, False])
def test_the_bridge_and_the_hooks_give_an_agent_one_name(bridge, gateway, tmp_path, client, hook_first):
    agent = Agent(client, connected_repository(tmp_path / "shop", gateway.url, client))
    tools = bridge(gateway.url, "--client", client, cwd=agent.root)
    if hook_first:
        agent.start()
    holder = tools.call("claim_topic", topic_name="src/")["holder"]
    assert agent.edit("src/cart.py") == ""
    assert f"You are {holder}," in agent.start("resume")
    assert [post["agent"] for post in tools.call("get_board")["posts"]] == [holder]


def test_codex_threads_of_one_process_keep_their_own_names(bridge, gateway, tmp_path):
    shop = connected_repository(tmp_path / "shop", gateway.url, "codex")
    tools, threads = bridge(gateway.url, "--client", "codex", cwd=shop), [Agent("codex", shop) for _ in "ab"]
    for thread in threads:
        thread.start()
    holders = set()
    for thread in threads:
        claim = request(1, "claim_topic", topic_name=thread.session)
        claim["params"]["_meta"] = {"threadId": thread.session}
        tools.send(claim)
        holders.add(tools.receive()["result"]["structuredContent"]["holder"])
    assert len(holders) == 2


def test_a_bad_line_gets_an_error_and_the_bridge_goes_on(bridge, gateway, workspace):
    client = bridge(gateway.url, "--workspace", workspace)
    for line, code in [(b"{oops", -32700), (b"\xff", -32700), (b"[" * 10**5, -32700), (b"[]", -32600)]:
        client.send(line)
        assert client.receive()["error"]["code"] == code
    client.send(request(7, "remember", content="x" * 5 * 2**20))
    assert "limited to" in client.receive()["error"]["message"]
    client.send(request(8, "no\r\nsuch: tööl"))
    assert client.receive()["error"]["data"]["code"] == "not_found"
    assert client.call("remember", content="A lone \ud83d")["created"]


def test_a_write_token_serves_the_bridge_and_the_hooks(bridge, start_gateway, tmp_path, monkeypatch):
    gateway = start_gateway("--model", "none")
    monkeypatch.setenv("FLEETLOG_TOKEN", gateway.call("create_token", name="laptop", scope="write")["token"])
    agent = Agent("claude", connected_repository(tmp_path / "shop", gateway.url, "claude"))
    tools = bridge(gateway.url, cwd=agent.root)
    assert agent.edit("cart.py") == ""
    agent.turn("No, never use npm.", "Switched to pnpm.")
    context = eventually(lambda: (given := tools.call("get_context"))["handoffs"] and given)
    assert context["memories"][0]["content"] == "Never use npm."

    monkeypatch.delenv("FLEETLOG_TOKEN")
    stranger = bridge(gateway.url)
    stranger.send(request(1, "get_board"))
    assert "token" in stranger.receive()["error"]["message"]


def test_five_bridges_that_start_at_once_start_one_gateway(bridge, tmp_path):
    port = free_port()
    environment = os.environ | {"FLEETLOG_MODEL": "none"}
    clients = [bridge(f"127.0.0.1:{port}", env=environment) for _ in range(5)]
    state = tmp_path / ".local/state/fleetlog"
    try:
        for number, client in enumerate(clients):
            client.send(request(1, "create_task", title=f"Task {number}"))
        assert all("result" in client.receive() for client in clients)
        assert all(client.close() == b"" for client in clients)
        with Connection(f"127.0.0.1:{port}") as gateway:
            assert len(gateway.call("get_tasks")["tasks"]) == 5
        log = (state / f"server-{port}.log").read_text()
        assert log.count("fleetlog is ready") == 1 and "fleetlog:" not in log
    finally:
        pid = int((state / f"server-{port}.pid").read_text())
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)
        eventually(lambda: not find_process(pid))


def test_a_gateway_that_cannot_start_is_explained(bridge, tmp_path):
    (tmp_path / "file").touch()
    client = bridge(f"127.0.0.1:{free_port()}", env=os.environ | {"FLEETLOG_DATA": str(tmp_path / "file")})
    client.send(request(1, "get_board"))
    message = client.receive()["error"]["message"]
    assert "did not start" in message and str(tmp_path / "file") in message


def test_a_call_fails_with_the_way_out_once_patience_ends():
    output = io.BytesIO()
    gateway = Connection(f"127.0.0.1:{free_port()}")
    lines = [json.dumps(request(1, "remember", content="x", request_id="mine")).encode()]
    Bridge(gateway, lambda _: "ana", output, patience_seconds=0).serve(lines)
    message = json.loads(output.getvalue())["error"]["message"]
    assert "fleetlog serve" in message and "request_id mine" in message


def test_only_a_plain_loopback_address_can_have_a_local_server():
    local = ["http://127.0.0.1:1", "http://localhost:1", "http://[::1]:1"]
    other = ["https://localhost:1", "http://localhost", "http://localhost:1/fleet", "http://fleet.example:1"]
    assert [url for url in local + other if LocalServer.at(url)] == local


def test_psutil_sees_what_proc_does():
    ours, theirs = find_process(os.getpid()), read_with_psutil(os.getpid())
    assert (ours.pid, ours.parent) == (theirs.pid, theirs.parent) == (os.getpid(), os.getppid())
    assert theirs.program.startswith(ours.program)
