"""What a start costs an agent, and that it leaves nothing out."""

import json
import subprocess
from typing import get_args

import pytest

from fleetlog.coding_clients.checkup import check_clients
from fleetlog.coding_clients.protocol import PROTOCOL
from mcp_gateway.catalog import TOOLS
from mcp_gateway.pipeline.operation import Group
from tests.fleetlog.agents import Agent
from tests.harness import FLEETLOG, run_fleetlog

START_TOKENS_MAX = 5_500
BYTES_PER_TOKEN = 4
RULES = [
    "Never push to main. Open a pull request, and wait for the checks to pass before you merge it.",
    "Money is kept in whole cents. A float must not hold an amount, even for a moment.",
    "Every change to the schema comes with a migration that can be run backward.",
    "Do not log a card number, a token or a provider's raw reply. Log the payment's id.",
]
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}


def handshake(root):
    """The instructions and the tools, from the bridge as `connect` wrote it."""
    arguments = json.loads((root / ".mcp.json").read_text())["mcpServers"]["fleetlog"]["args"]
    requests = [{"id": 1, "method": "initialize", "params": HELLO}, {"id": 2, "method": "tools/list"}]
    ran = subprocess.run(
        [*FLEETLOG, *arguments[arguments.index("mcp") :], "--no-serve"],
        input="".join(json.dumps({"jsonrpc": "2.0", **request}) + "\n" for request in requests),
        cwd=root,
        capture_output=True,
        text=True,
        timeout=60,
    )
    results = {reply["id"]: reply["result"] for reply in map(json.loads, ran.stdout.splitlines())}
    return results[1]["instructions"], results[2]["tools"]


def name_in(text):
    return text.split("You are ")[1].partition(",")[0]


def test_a_whole_start_stays_small_after_a_hundred_conversations(connect, call_in_shop, client_process):
    root = connect("claude")
    for rule in RULES:
        call_in_shop("remember", type="rule", content=rule)
    for n in range(20):
        call_in_shop(
            "remember", type="feedback", content=f"We keep report {n} in UTC, and never in local time."
        )
    for n in range(100):
        report = (
            f"Refund {n} was rounded twice, in the cart and in the invoice, so its total was a cent short. "
        )
        threads = [f"Backfill the invoices of shop {n}", "Tell the accountants which totals moved"]
        who = {"agent_id": f"claude-{n:06x}"}
        call_in_shop("start_agent", conversation=str(n), **who)
        call_in_shop("leave_handoff", summary=report * 13, open_threads=threads if n % 3 else [], **who)
        call_in_shop("end_agent", conversation=str(n), **who)

    text = Agent("claude", root, client_process()).start()
    instructions, tools = handshake(root)

    assert [tool["name"] for tool in tools] == list(TOOLS)
    assert [text.count(rule) for rule in RULES] == [1] * len(RULES)
    assert "report 19" in text
    assert "invoices of shop 98" in text
    assert "You are briefed" in text
    assert all("Unless a hook says you are briefed" in each for each in (instructions, PROTOCOL))
    parts = [json.dumps(tools, separators=(",", ":")), instructions, PROTOCOL, text]
    tokens = [len(part.encode()) // BYTES_PER_TOKEN for part in parts]
    print("Tokens of the tools, instructions, protocol and hook:", tokens)
    assert sum(tokens) < START_TOKENS_MAX


def test_a_start_begins_the_delta_and_a_later_one_loses_nothing(connect, call_in_shop, client_process):
    agent = Agent("claude", connect("claude"), client_process())
    call_in_shop("remember", id="old", type="rule", content=RULES[0])
    call_in_shop("remember", id="gone", type="rule", content=RULES[1])
    first = agent.start()
    assert "since you last looked" not in first
    name = name_in(first)
    call_in_shop("create_task", id="vat", title="Add VAT")
    call_in_shop("claim_task", task_id="vat", agent_id=name)
    call_in_shop("claim_topic", topic_name="src/tax/", agent_id=name)
    call_in_shop("claim_topic", topic_name="docs/", agent_id="another")
    call_in_shop("remember", id="new", type="rule", content=RULES[2])
    call_in_shop("remember", id="rate", content="VAT is 21%.")
    call_in_shop("forget", id="gone")

    again = agent.start("compact")

    assert "Your tasks: [vat] Add VAT (in_progress)\nYour claims: src/tax/\n" in again
    assert again.count(RULES[2]) == 1
    assert "[gone] is no longer a rule" in again
    assert "since you last looked" in again
    assert RULES[2] not in agent.read_file()
    changes = call_in_shop("get_delta", agent_id=name)["changes"]
    assert [change["id"] for change in changes] == ["new", "rate", "gone"]


def test_a_preview_of_the_start_moves_no_position(call):
    call("remember", id="rule", type="rule", content=RULES[0])
    call("get_introduction", agent_id="ana", peek=True)
    assert [change["id"] for change in call("get_delta", agent_id="ana")["changes"]] == ["rule"]


def test_only_a_named_connection_is_spared_the_arguments_that_name_it(gateway):
    def arguments(query):
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}).encode()
        headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        tools = json.loads(gateway.request(f"/mcp{query}", body, headers)[1])["result"]["tools"]
        return {tool["name"]: set(tool["inputSchema"]["properties"]) for tool in tools}

    bare, named, placed = map(arguments, ["", "?agent=ana", "?agent=ana&workspace=shop"])
    assert bare["claim_topic"] - named["claim_topic"] == {"agent_id", "request_id"}
    assert named["claim_topic"] - placed["claim_topic"] == {"workspace"}
    assert placed["notify"] == {"agent_id", "message", "expires"}
    assert "workspace" in placed["remember"]


def test_connect_writes_the_groups_that_the_bridge_then_lists(connect, gateway):
    root = connect("copilot")
    ran = run_fleetlog("connect", "claude", "--url", gateway.url, "--tools", "Work, memory", cwd=root)
    assert ran.returncode == 0
    assert {TOOLS[tool["name"]].group for tool in handshake(root)[1]} == {"memory", "work"}
    assert "--tools" not in (root / ".claude/settings.json").read_text()
    assert [check["status"] for check in check_clients(root)] == ["ok", "ok"]


@pytest.mark.parametrize("command", [["mcp", "--no-serve"], ["connect", "claude"]])
def test_a_wrong_group_is_refused_before_anything_is_done(command, tmp_path, gateway):
    ran = run_fleetlog(*command, "--url", gateway.url, "--tools", "memory,tasks", cwd=tmp_path, input="")
    assert ran.returncode != 0
    assert f"no group 'tasks'. The groups are: {', '.join(get_args(Group))}." in ran.stderr
    assert not (tmp_path / ".mcp.json").exists()
