"""The commands for people, against a real gateway."""

import json
import os
import re
import subprocess

import pytest

from fleetlog.cli import command_modules
from fleetlog.commands import GROUPS
from fleetlog.commands.workflow import tree
from tests.harness import FLEETLOG, eventually, run_fleetlog


def test_what_is_remembered_is_recalled_and_put_in_context(fleetlog, call):
    assert "Remembered as [db]" in fleetlog(
        "remember", "Staging runs PostgreSQL", "--id", "db", "--tag", "a,b"
    )
    assert "Already known as [db]" in fleetlog("remember", "Staging", "runs", "PostgreSQL")
    fleetlog("remember", "--type", "rule", "Never deploy on Fridays")
    call("leave_handoff", agent_id="ana", summary="Moved staging.", open_threads=["Move production"])
    assert call("get_memory", id="db")["memory"]["tags"] == ["a", "b"]
    assert "[db] fact" in fleetlog("recall", "which database is on staging?", "--tag", "a")
    assert "Move production (ana)" in fleetlog("recall")
    context = fleetlog("context")
    assert context.index("Fridays") < context.index("PostgreSQL") < context.index("from ana")


def test_an_empty_workspace_says_so(fleetlog, workspace):
    for command in ("recall", "context", "tasks", "workflow", "board", "review"):
        assert workspace in fleetlog(command).splitlines()[0]


def test_stored_text_cannot_steer_the_terminal(fleetlog):
    fleetlog("remember", "Colours \x1b[2J\x9b31m here")
    assert not {"\x1b", "\x9b"} & set(fleetlog("recall", "colours") + fleetlog("context"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("command", [["call", "remember"], ["remember", "-", "--json"]])
def test_input_is_read_as_shells_write_it(fleetlog, call, encoding, command):
    text = '{"content": "Café\\nau lait"}\r\n' if "call" in command else "Café\r\nau lait\r\n"
    printed = subprocess.check_output([*FLEETLOG, *command], input=text.encode(encoding), timeout=60)
    assert call("get_memory", id=json.loads(printed)["id"])["memory"]["content"] == "Café\nau lait"


def test_call_prints_a_refusal_as_json_and_names_bad_arguments(fleetlog):
    refused = run_fleetlog("call", "get_memory", '{"id": "missing"}')
    assert (refused.returncode, json.loads(refused.stdout)["error"]["code"]) == (1, "not_found")
    assert "line 1 column 2" in fleetlog("call", "remember", "{content}", status=1)
    assert "JSON object" in fleetlog("call", "remember", "[]", status=1)
    assert "remember" in fleetlog("call", "remembr", "{}", status=1)


def test_a_task_is_added_claimed_finished_and_shown_with_its_history(fleetlog):
    fleetlog("tasks", "--agent", "ana", "add", "--id", "build", "Build it", "--priority", "1")
    fleetlog("tasks", "add", "Ship it", "--id", "ship", "--dep", "build")
    assert fleetlog("tasks").splitlines() == ["build  P1  ready    Build it", "ship   P2  waiting  Ship it"]
    assert "ship" not in fleetlog("tasks", "--ready") + fleetlog("tasks", "--ready", "list")
    assert "in_progress  bo" in fleetlog("tasks", "claim", "--agent", "bo")
    assert "No task is ready" in fleetlog("tasks", "claim", "--agent", "cy")
    done = fleetlog("tasks", "update", "build", "--status", "done", "--comment", "Green", "--agent", "bo")
    assert "Now ready: ship" in done
    history = fleetlog("tasks", "show", "build").partition("History\n")[2].splitlines()
    assert [line.split()[2] for line in history] == ["ana", "bo", "bo"]
    assert history[-1].endswith("Green")


def test_an_option_left_empty_does_not_cost_a_task_its_priority(fleetlog):
    fleetlog("tasks", "add", "Mend the leak", "--id", "leak", "--priority", "0", "--assignee", "")
    assert fleetlog("tasks").split()[:2] == ["leak", "P0"]


def test_a_workflow_is_drawn_as_a_tree(fleetlog, call):
    deps = {"build": [], "lint": ["build"], "test": ["build"], "ship": ["build", "test", "lint"]}
    nodes = [{"id": name, "task": name.title(), "deps": after} for name, after in deps.items()]
    started = call("create_workflow_dag", name="release", nodes=nodes)
    call("update_task", task_id=started["nodes"][0]["task_id"], status="completed")
    assert fleetlog("workflow", "release").splitlines()[1:] == [
        "└─ ✓ build: Build (completed)",
        "   ├─ ○ lint: Lint (ready)",
        "   └─ ○ test: Test (ready)",
        "      └─ · ship: Ship (waiting; after build, lint)",
    ]
    assert fleetlog("workflow").startswith("release  run 1")
    assert "-->" in fleetlog("workflow", "release", "--mermaid")


def test_the_longest_workflow_is_drawn_whole_and_stays_on_the_screen(fleetlog, call):
    nodes = [{"id": f"n{n}", "task": "Step", "deps": [f"n{n - 1}"] if n else []} for n in range(1000)]
    call("create_workflow_dag", name="chain", nodes=nodes)
    lines = fleetlog("workflow", "chain").splitlines()[1:]
    assert (len(lines), lines[-1].strip()) == (1000, "└─ · n999: Step (waiting; after n998)")
    assert max(map(len, lines)) < 120
    assert list(tree([])) == []


def test_the_board_shows_claims_ballots_and_posts(fleetlog, call):
    call("claim_topic", topic_name="deploy", agent_id="ana", reason="Release 2")
    call("remember", content="Squash every merge", propose=True, agent_id="ana")
    fleetlog("board", "--post", "Staging is down", "--agent", "bo")
    board = fleetlog("board")
    for expected in ("deploy  ana  until", "Release 2", "Squash every merge", "bo  note  Staging is down"):
        assert expected in board


def test_settings_are_shown_and_changed(fleetlog, call):
    assert re.search("context_pack +off", fleetlog("config"))
    fleetlog("config", "context-pack", "ON")
    fleetlog("config", "agents_write_memory=no")
    settings = call("get_settings")["settings"]
    assert settings == {
        "context_pack": True,
        "agents_write_memory": False,
        "rule_ballots": False,
        "recall_on_prompt": True,
        "owner_approves_rules": False,
    }
    assert "on or off" in fleetlog("config", "context_pack", "maybe", status=1)
    assert "context_pack" in fleetlog("config", "colour", status=1)


@pytest.fixture
def twins(call):
    call("remember", id="one", content="The staging database is PostgreSQL 16")
    call("remember", id="two", content="The staging database is PostgreSQL 16 now")
    [item] = eventually(lambda: call("get_review")["items"])
    return item["id"], item["twin"]["id"]


def live(call):
    memories = call("list_records", kind="memories")["records"]
    return {memory["id"]: memory["content"] for memory in memories if memory["status"] == "current"}


def test_a_script_reviews_with_flags(fleetlog, call, twins):
    assert "Near twins" in fleetlog("review")
    fleetlog("review", "--keep", "one", "--twin", "two")
    assert "Nothing to review" in fleetlog("review")
    assert "--into" in fleetlog("review", "--merge", "two", status=1)
    fleetlog("review", "--merge", "two", "--into", "one", "--content", "Staging is on 16")
    assert live(call) == {"one": "Staging is on 16"}
    fleetlog("review", "--forget", "one")
    assert live(call) == {}


@pytest.mark.parametrize(
    ("typed", "staying", "still_listed"),
    [
        ("k", [0, 1], False),
        ("what?\n1", [0], False),
        ("2", [1], False),
        ("m", [0], False),
        ("f", [], False),
        ("", [0, 1], True),
        ("q", [0, 1], True),
    ],
)
def test_a_person_reviews_on_a_terminal(fleetlog, call, twins, typed, staying, still_listed):
    pty = pytest.importorskip("pty", reason="needs a pseudo-terminal")
    before = live(call)
    keyboard, terminal = pty.openpty()
    with os.fdopen(keyboard, "wb", buffering=0) as keys, os.fdopen(terminal, "rb") as screen:
        keys.write(f"{typed}\n".encode())
        subprocess.run([*FLEETLOG, "review"], stdin=screen, stdout=screen, timeout=60, check=True)
    expected = {twins[place]: before[twins[place]] for place in staying}
    if typed == "m":
        expected[twins[0]] += f"\n\n{before[twins[1]]}"
    assert live(call) == expected
    assert bool(call("get_review")["items"]) == still_listed


def test_the_manual_lists_every_command(pytestconfig):
    page = (pytestconfig.rootpath / "docs/command-line.md").read_text(encoding="utf-8")
    first_cells = " ".join(line.split("|")[1] for line in page.splitlines() if line.startswith("|"))
    assert set(command_modules()) - set(re.findall(r"`(\w+)", first_cells)) == set()


def test_the_help_has_every_command_under_one_heading(fleetlog):
    assert sorted(name for names in GROUPS.values() for name in names) == sorted(command_modules())
    assert re.search(r"Keep watch:\n  status +Say what needs a person", fleetlog())
