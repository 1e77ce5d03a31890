"""Hooks as clients run them: each a process of its own, against a real gateway."""

import json
import socket
import subprocess

import pytest

from fleetlog.coding_clients import CLIENTS
from tests.fleetlog.agents import Agent, connected_repository
from tests.harness import FLEETLOG, eventually, free_port, run_fleetlog

pytestmark = pytest.mark.usefixtures("own_host")


@pytest.fixture
def call(call_in_shop):
    return call_in_shop


def records(call, kind):
    return call("list_records", kind=kind)["records"]


@pytest.mark.parametrize("client", ["claude", "codex", "cursor", "gemini", "copilot"])
def test_one_agent_is_corrected_and_leaves_work_open_and_the_next_starts_with_both(connect, call, client):
    shop = connect(*{client, "claude"})
    call("remember", type="rule", content="Ne jamais déployer le vendredi")
    first = Agent(client, shop)
    assert "Ne jamais déployer" in first.start()
    first.turn("Add refunds to the checkout", "Added refunds with npm's stripe package.")
    first.turn(
        "No, never use npm here. We use pnpm.", "Switched to pnpm.\n\nNext steps:\n- Test partial refunds"
    )
    first.compact()
    eventually(lambda: any(note["open_threads"] for note in records(call, "handoffs")))

    given = Agent("claude", shop).start()
    assert given.startswith("<fleetlog-context>") and given.endswith("</fleetlog-context>")
    expected = ["Ne jamais déployer", "correction: Never use npm here. We use pnpm.", "Test partial refunds"]
    assert sorted(expected, key=given.index) == expected
    assert "Test partial refunds" in first.start("compact")


def test_vscode_keeps_corrections_and_edited_files_without_a_transcript(connect, call):
    agent = Agent("vscode", connect("vscode"))
    agent.edit("cart.py")
    agent.turn("Add refunds to the checkout", "")
    agent.turn("Use pnpm instead of npm", "")
    assert eventually(lambda: records(call, "memories"))[0]["content"] == "Use pnpm instead of npm"
    assert eventually(lambda: records(call, "handoffs"))[0]["summary"].endswith("Edited cart.py.")


@pytest.mark.parametrize("client", CLIENTS)
def test_an_agent_is_warned_of_another_in_its_file_and_never_of_itself(connect, call, client):
    agent = Agent(client, connect(client))
    assert agent.edit("src/cart.py") == agent.edit("src/../src/cart.py") == ""
    call("post_to_board", agent_id="ana", kind="editing", files=["src/cart.py"])
    assert "ana was editing src/cart.py" in agent.edit("src/cart.py")
    assert agent.edit("../outside.py") == ""
    assert {file for post in call("get_board")["posts"] for file in post["files"]} == {"src/cart.py"}


def test_two_conversations_are_two_agents_but_a_cleared_one_carries_on(connect):
    shop = connect("claude")
    first, cleared, other = (Agent("claude", shop) for _ in range(3))
    first.start()
    first.edit("cart.py")
    cleared.start("clear")
    assert cleared.edit("cart.py") == ""
    other.start()
    assert "was editing cart.py" in other.edit("cart.py")


def test_a_file_has_one_name_in_every_worktree(connect):
    shop = connect("claude")
    git = ["git", "-C", shop, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["add", "."], ["commit", "-m", "Connect"], ["worktree", "add", "trees/feature"]):
        subprocess.run([*git, *command], check=True, capture_output=True)
    Agent("claude", shop / "trees/feature").edit("cart.py")
    assert "was editing cart.py" in Agent("claude", shop).edit("trees/feature/cart.py")


def test_reading_a_file_is_no_edit(connect, call):
    agent = Agent("vscode", connect("vscode"))
    agent.hook("PreToolUse", tool_name="read_file", tool_input={"filePath": str(agent.root / "cart.py")})
    assert call("get_board")["posts"] == []


def test_claudes_hooks_stand_back_in_an_editor_that_has_its_own(connect):
    agent = Agent("claude", connect("claude"))
    assert agent.hook("SessionStart", cursor_version="2.4")
    connect("cursor")
    assert not agent.hook("SessionStart", cursor_version="2.4")
    assert agent.start()


def test_the_context_pack_follows_its_setting(connect, call):
    agent = Agent("claude", connect("claude"))
    call("record_brain", summary="A shop that sells kites.")
    assert "kites" not in agent.start()
    call("change_settings", context_pack=True)
    assert "kites" in agent.start()


def test_hooks_can_be_turned_off(connect, monkeypatch):
    agent = Agent("claude", connect("claude"))
    monkeypatch.setenv("FLEETLOG_HOOKS", "off")
    assert agent.start() == ""


@pytest.mark.parametrize("listening", [False, True])
def test_a_gateway_that_is_closed_or_silent_does_not_hold_the_agent_up(tmp_path, monkeypatch, listening):
    monkeypatch.delenv("FLEETLOG_HOOK_WAIT_SECONDS")
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listening:
            port.listen()
        url = f"127.0.0.1:{port.getsockname()[1]}"
        agent = Agent("claude", connected_repository(tmp_path / "shop", url, "claude"))
        assert "Call get_context" in agent.start()
        assert agent.hook("Stop") == agent.hook("PreCompact") == ""
        assert Agent("claude", agent.root).edit("cart.py") == ""


@pytest.mark.parametrize(
    "payload",
    [b"", b"\xff{", b"[]", b'{"hook_event_name": "New"}', b'{"hook_event_name": "Stop", "cwd": "\\u0000"}'],
)
def test_a_payload_that_makes_no_sense_is_passed_over(payload):
    command = [*FLEETLOG, "hook", "claude", "--url", f"127.0.0.1:{free_port()}"]
    ran = subprocess.run(command, input=payload, capture_output=True, timeout=60)
    assert (ran.returncode, ran.stdout, ran.stderr) == (0, b"", b"")


def test_a_mistyped_hook_says_so_but_never_exits_with_a_status_that_denies_a_tool():
    ran = run_fleetlog("hook", "claude", "--mistake", input=json.dumps({}))
    assert (ran.returncode, ran.stdout) == (0, "") and "--mistake" in ran.stderr
