"""Notes and hints as clients' hooks write and give them."""

import socket

import pytest

from fleetlog.hooks.shell import files_shown
from tests.fleetlog.agents import Agent, connected_repository
from tests.harness import eventually

pytestmark = pytest.mark.usefixtures("own_host")

REQUEST = "Partial refunds are rounded wrongly"
REPORT = "Refunds were a cent off because each line was rounded. I moved the rounding to the total."
RELATED = "Why are partial refunds rounded to the cent?"


@pytest.fixture
def call(call_in_shop):
    return call_in_shop


def ask(agent, prompt):
    return agent.hook(agent.event("prompt"), prompt=prompt)


def notes(call):
    return call("list_records", kind="handoffs")["records"]


def work(agent, prompt, file, reply):
    ask(agent, prompt)
    agent.write("user", prompt)
    agent.edit(file)
    agent.write("assistant", reply)
    agent.hook("Stop", last_assistant_message=reply)


def test_each_piece_of_work_has_its_own_files_and_is_a_hint_to_others_only(connect, call):
    shop = connect("claude", "gemini")
    first = Agent("claude", shop)
    first.start()
    work(first, REQUEST, "refund.py", REPORT)
    work(first, "Translate the login page into German", "login.html", "Added the German texts.")
    expected = {("Partial", "refund.py"), ("Translate", "login.html")}
    eventually(lambda: {(note["summary"].split()[1], *note["files"]) for note in notes(call)} == expected)
    assert ask(first, RELATED) == ""

    second = Agent("gemini", shop)
    second.start()
    assert ask(second, "thanks, run the tests again") == ""
    assert "each line was rounded" in (given := ask(second, RELATED)) and "German" not in given
    assert ask(second, RELATED) == ""
    second.start("compact")
    assert "each line was rounded" in ask(second, RELATED)


def test_a_hint_is_not_repeated_after_a_restart_nor_kept_from_a_chat_of_the_same_name(
    start_gateway, tmp_path, monkeypatch
):
    gateway = start_gateway("--model", "none")
    monkeypatch.setenv("FLEETLOG_AGENT", "pair")
    monkeypatch.setenv("FLEETLOG_WORKSPACE", "shop")
    shop = connected_repository(tmp_path / "shop", gateway.url, "claude")
    gateway.call("leave_handoff", summary=REPORT, workspace="shop", agent_id="ana")
    one, other = Agent("claude", shop), Agent("claude", shop)
    assert REPORT in ask(one, RELATED) and REPORT in ask(other, RELATED)
    gateway.stop()
    gateway.start()
    assert ask(one, RELATED) == ""
    assert REPORT in ask(Agent("claude", shop), RELATED)


@pytest.mark.parametrize(
    ("client", "tool", "given"),
    [
        ("claude", "Read", {"file_path": "tax.py"}),
        ("codex", "Bash", {"command": "sed -n '1,80p' tax.py | head"}),
        ("cursor", "Read", {"file_path": "tax.py"}),
        ("vscode", "read_file", {"filePath": "tax.py"}),
        ("copilot", "view", {"path": "tax.py"}),
        ("gemini", "read_file", {"file_path": "tax.py"}),
    ],
)
def test_reading_or_editing_a_file_brings_its_memories_once(connect, call, client, tool, given):
    agent = Agent(client, connect(client))
    (agent.root / "tax.py").touch()
    call("remember", content="Rates are per mille.", files=["tax.py"])
    call("remember", content="Carts are immutable.", files=["cart/"])
    assert "per mille" in agent.hook(agent.event("tool"), tool_name=tool, tool_input=given)
    assert agent.edit("tax.py") == ""
    assert "immutable" in agent.edit("cart/lines.py")


@pytest.mark.parametrize(
    ("command", "shown"),
    [
        ("cat a.py missing.py", ["a.py"]),
        ("cd src && nl -ba 'b c.py' | sed -n 1,9p", ["src/b c.py"]),
        (["bash", "-lc", "ls\nrg -n total a.py src"], ["a.py"]),
        ("cat > a.py", []),
        ("python a.py; rm a.py", []),
        ("cat 'a.py", []),
        (f"grep {'x' * 300} a.py", ["a.py"]),
        (None, []),
    ],
)
def test_a_shell_command_shows_the_files_that_it_prints(tmp_path, command, shown):
    (tmp_path / "src").mkdir()
    for name in ("a.py", "src/b c.py"):
        (tmp_path / name).touch()
    assert files_shown({"command": command}, tmp_path) == [str(tmp_path / name) for name in shown]


def test_a_killed_agent_leaves_a_note_that_points_at_its_uncommitted_work(connect, call, client_process):
    shop, process = connect("claude"), client_process()
    agent = Agent("claude", shop, process)
    agent.start()
    ask(agent, REQUEST)
    agent.edit("refund.py")
    for name in ("refund.py", "made by shell.txt"):
        (shop / name).write_text("half")
    process.kill()
    [note] = eventually(lambda: notes(call))
    assert note["files"] == ["refund.py", "made by shell.txt"]
    place = f"on {socket.gethostname()} in {shop}, branch {note['branch']}: refund.py, made by shell.txt"
    assert REQUEST in note["summary"] and place in note["summary"]
    assert note["open_threads"] == [f"Finish or discard the uncommitted work {place}"]
