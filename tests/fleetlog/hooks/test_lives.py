"""Agents start and end: by their hooks, their bridge, and the watcher that outlives their client."""

import json
import os
import shlex
import signal
import subprocess
import sys
from functools import partial

import pytest

from fleetlog.coding_clients import CLIENTS
from fleetlog.host import conversations
from fleetlog.host.conversations import Conversation
from fleetlog.host.repository import find_repository
from fleetlog.host.seat import Seat
from fleetlog.host.watcher import Watcher
from tests.fleetlog.agents import Agent, connected_repository, run_here, watchers
from tests.harness import FLEETLOG, eventually

pytestmark = pytest.mark.usefixtures("own_host")


@pytest.fixture
def call(call_in_shop):
    return call_in_shop


def agents(call):
    return [agent for agent in call("list_agents")["agents"] if agent["status"] != "unannounced"]


def statuses(call):
    return [agent["status"] for agent in agents(call)]


def ends(call):
    return [event for event in call("get_history", limit=100)["events"] if event["type"] == "agent_ended"]


def settled():
    """Wait until the watchers have dealt with each conversation that is over."""
    eventually(lambda: not any(each.end_reason for each in conversations.on_file().values()))


def test_a_start_says_where_the_agent_works_and_a_resumed_one_is_itself(connect, call, monkeypatch, tmp_path):
    monkeypatch.setenv("FLEETLOG_ROLE", "reviewer")
    agent = Agent("claude", connect("claude"))
    git = ["git", "-C", agent.root, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run([*git, "checkout", "-qb", "refunds"], check=True)
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    commit = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    agent.start()
    [first] = agents(call)
    expected = {"client": "claude", "role": "reviewer", "branch": "refunds", "commit": commit}
    assert first.items() >= (expected | {"worktree": str(agent.root), "status": "working"}).items()

    agent.turn("Add refunds to the checkout", "Added them.")
    assert statuses(call) == ["idle"]
    agent.end()
    agent.read_file()  # A background tool that finishes late.
    assert statuses(call) == ["ended"]
    eventually(lambda: not watchers(tmp_path))
    assert f"You are {first['name']}," in agent.start("resume")
    assert statuses(call) == ["working"]


@pytest.mark.parametrize("client", CLIENTS)
def test_a_killed_agent_ends_and_leaves_its_work_and_a_note(connect, call, client_process, client, tmp_path):
    agent = Agent(client, connect(client), client_process())
    task = call("create_task", title="Add refunds")["id"]
    agent.start()
    agent.hook(agent.event("prompt"), prompt="Add refunds to the checkout")
    holder = agent.tool("claim_topic", topic_name=str(agent.root / "cart.py"))["holder"]
    agent.tool("claim_task", task_id=task)
    assert agent.edit("cart.py") == ""
    assert [(each["name"], each["claims"]) for each in agents(call)] == [(holder, ["cart.py"])]

    agent.run.kill()
    eventually(lambda: statuses(call) == ["ended"])
    assert call("claim_topic", topic_name="cart.py", agent_id="bo")["holder"] == "bo"
    assert call("claim_task", agent_id="bo")["task"]["id"] == task
    [note] = eventually(lambda: call("list_records", kind="handoffs")["records"])
    assert note["summary"] == (
        "Asked: Add refunds to the checkout. Edited cart.py. Its process ended in the middle of the work."
    )
    eventually(lambda: not watchers(tmp_path))


def test_an_end_waits_for_a_gateway_that_is_down_and_no_file_holds_the_token(
    start_gateway, client_process, tmp_path, monkeypatch
):
    gateway = start_gateway("--model", "none")
    token = gateway.call("create_token", name="laptop", scope="write", agent_prefix="host2")["token"]
    monkeypatch.setenv("FLEETLOG_TOKEN", token)
    agent = Agent("claude", connected_repository(tmp_path / "shop", gateway.url, "claude"), client_process())
    call = partial(gateway.call, workspace=find_repository(agent.root).workspace())
    assert "You are host2-claude-" in agent.start()
    agent.edit("cart.py")
    gateway.stop()
    agent.run.kill()
    log = tmp_path / ".local/state/fleetlog/hooks.log"
    eventually(lambda: "No gateway answers" in log.read_text())
    assert not [path for path in log.parent.rglob("*") if path.is_file() and token in path.read_text()]
    gateway.start()
    eventually(lambda: statuses(call) == ["ended"])


def test_what_a_killed_watcher_left_is_ended_by_the_next(connect, call, client_process, tmp_path):
    lost = Agent("claude", connect("claude"), client_process())
    lost.start()
    lost.edit("cart.py")
    [watcher] = watchers(tmp_path)
    os.kill(watcher, signal.SIGKILL)
    lost.run.kill()
    Agent("claude", lost.root).start()
    eventually(lambda: statuses(call) == ["working", "ended"])


def test_a_process_id_from_another_sandbox_is_never_judged(connect, call):
    agent = Agent("claude", connect("claude"))
    agent.start()
    [(path, conversation)] = conversations.on_file().items()
    unseen = conversation._replace(process="1@elsewhere")
    conversations.vouch_for(unseen.process)
    unseen.path(Seat(unseen.process, "0000abcd")).write_text(json.dumps(unseen._asdict()))
    path.unlink()
    Watcher(Seat(conversation.process)).look()
    assert statuses(call) == ["working"]
    Watcher(Seat(conversation.process, "0000abcd")).look()
    assert statuses(call) == ["ended"]


@pytest.mark.parametrize("hands_on", ["", ", input=sys.stdin.read().encode()"])
def test_a_wrapper_that_lives_for_one_hook_is_not_taken_for_the_client(connect, call, tmp_path, hands_on):
    def run_wrapped(command, payload, variables):
        script = f"import os, subprocess, sys; subprocess.run(sys.argv[1], shell=True{hands_on}); os._exit(0)"
        return run_here(shlex.join([sys.executable, "-c", script, command]), payload, variables)

    agent = Agent("claude", connect("claude"), run_wrapped)
    agent.start()
    agent.edit("cart.py")
    watched = [] if hands_on else [os.getpid()]
    eventually(
        lambda: [int(each.process.split("@")[0]) for each in conversations.on_file().values()] == watched
    )
    assert statuses(call) == ["working"] and not ends(call)
    agent.end()
    assert statuses(call) == ["ended"]


def test_a_client_that_is_killed_right_after_its_start_ends_if_no_other_hook_comes(
    connect, call, client_process, monkeypatch
):
    agent = Agent("claude", connect("claude"), client_process())
    agent.start()
    agent.run.kill()
    monkeypatch.setattr("fleetlog.host.watcher.SECOND_HOOK_SECONDS", 0)
    for conversation in conversations.on_file().values():
        Watcher(Seat(conversation.process)).look()
    assert statuses(call) == ["ended"]


def test_an_agent_that_the_gateway_missed_the_start_of_still_frees_its_claim(connect, call, gateway):
    shop, seat = connect(), Seat("1@long ago")
    call("claim_topic", topic_name="deploy", agent_id="ana")
    workspace = find_repository(shop).workspace()
    missed = Conversation("one", "ana", gateway.url, workspace, str(shop), None, end_reason="its client left")
    conversations.save(seat, missed)
    eventually(lambda: statuses(call) == ["ended"])
    assert call("get_board")["claims"] == []


@pytest.mark.parametrize("client", ["claude", "gemini"])
def test_clearing_ends_nothing(connect, call, client):
    first = Agent(client, connect(client))
    first.start()
    first.edit("cart.py")
    first.end("clear")
    second = Agent(client, first.root)
    second.start("clear")
    settled()
    assert [agent["editing"] for agent in agents(call)] == [["cart.py"]] and not ends(call)
    second.end()
    assert statuses(call) == ["ended"]


def test_a_conversation_resumed_in_a_new_process_outlives_the_old_one(
    connect, call, client_process, tmp_path
):
    agent = Agent("claude", connect("claude"), old := client_process())
    agent.start()
    agent.edit("cart.py")
    agent.run = client_process()
    agent.start("resume")
    old.kill()
    eventually(lambda: len(conversations.on_file()) == 1)
    assert statuses(call) == ["working"] and not ends(call)


def test_a_shared_name_ends_with_its_last_chat(connect, call):
    shop = connect("cursor")
    first, second = Agent("cursor", shop), Agent("cursor", shop)
    for chat in (first, second):
        chat.start()
    first.turn("Add refunds to the checkout", "Added them.")
    first.end("user_close")
    settled()
    assert statuses(call) == ["working"]
    second.end("user_close")
    assert statuses(call) == ["ended"]


def test_a_shared_name_works_while_any_of_its_processes_does(connect, call, client_process):
    shop = connect("cursor")
    first, second = Agent("cursor", shop, client_process()), Agent("cursor", shop, client_process())
    for chat in (first, second):
        chat.start()
    first.turn("Add refunds to the checkout", "Added them.")
    assert statuses(call) == ["working"]
    second.turn("Add coupons to the checkout", "Added them.")
    eventually(lambda: statuses(call) == ["idle"])


def test_hooks_take_over_from_a_bridge_that_called_first(connect, call, client_process):
    agent = Agent("claude", connect("claude"), client_process())
    holder = agent.tool("claim_topic", topic_name="deploy")["holder"]
    assert f"You are {holder}," in agent.start()
    settled()
    assert [each["claims"] for each in agents(call)] == [["deploy"]]
    agent.end()
    agent.tool("log_observation", content="A late result")
    assert statuses(call) == ["ended"]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_bridge_without_hooks_starts_an_agent_at_its_first_call_and_ends_it(
    connect, call, gateway, tmp_path, is_killed
):
    command = [*FLEETLOG, "mcp", "--url", gateway.url, "--role", "scanner"]
    with subprocess.Popen(
        command, cwd=connect(), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as bridge:

        def ask(method, **params):
            request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
            print(json.dumps(request), file=bridge.stdin, flush=True)
            return json.loads(bridge.stdout.readline())["result"]

        assert ask("tools/list")["tools"] and not agents(call) and not watchers(tmp_path)
        ask("tools/call", name="claim_topic", arguments={"topic_name": "deploy"})
        assert [(each["role"], each["claims"]) for each in agents(call)] == [("scanner", ["deploy"])]
        if is_killed:
            bridge.kill()
    eventually(lambda: statuses(call) == ["ended"] and not watchers(tmp_path))
    assert call("get_board")["claims"] == []


def test_the_watcher_checks_in_and_follows_a_change_of_branch(connect, call, monkeypatch):
    agent = Agent("claude", connect("claude"))
    agent.start()
    [(path, conversation)] = conversations.on_file().items()
    monkeypatch.setattr("fleetlog.host.watcher.CHECK_IN_SECONDS", 0)
    watcher = Watcher(Seat(conversation.process))
    watcher.look()
    assert statuses(call) == ["working"]
    subprocess.run(["git", "-C", agent.root, "checkout", "-qb", "refunds"], check=True)
    path.write_text(json.dumps(conversation._replace(working_until=0)._asdict()))
    watcher.look()
    assert [(each["status"], each["branch"]) for each in agents(call)] == [("idle", "refunds")]


def test_a_hook_that_its_watcher_answers_loads_next_to_nothing(connect, call, monkeypatch, tmp_path):
    agent = Agent("claude", connect("claude"))
    agent.start()
    eventually(lambda: list(tmp_path.glob(".local/state/fleetlog/watchers/*")))
    call("claim_topic", topic_name="cart.py", agent_id="ana")

    def run_noting_imports(command, payload, variables):
        status, printed, imports = run_here(command, payload, {"PYTHONPROFILEIMPORTTIME": "1"})
        loaded.update(line.rpartition("|")[2].strip() for line in imports.splitlines())
        return status, printed, ""

    agent.run, loaded = run_noting_imports, set()
    assert "ana" in agent.edit("cart.py")
    assert "fleetlog.hooks.relay" in loaded
    assert not loaded & {"argparse", "json", "http.client", "typing", "socket", "fleetlog.hooks.answer"}
