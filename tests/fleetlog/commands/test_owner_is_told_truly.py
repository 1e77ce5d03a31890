"""What the owner's commands say is so, and the commands that they suggest work."""

import json
import re
import shlex

import pytest

from fleetlog.cli import main
from fleetlog.owner import watching
from fleetlog.owner.moving import move
from fleetlog.worker.brief import brief
from tests.harness import refusal


@pytest.fixture
def own_gateway(start_gateway, fleetlog, monkeypatch):
    """For tests that write to `global`, or make tokens."""
    gateway = start_gateway("--model", "none")
    monkeypatch.setenv("FLEETLOG_URL", gateway.url)
    monkeypatch.setenv("FLEETLOG_WORKSPACE", "shop")
    return gateway


def suggested(said):
    return shlex.split(re.search(r"[$`] ?fleetlog ([^`\n]*)", said)[1])


def test_a_waiting_change_is_shown_wherever_the_owner_looks(fleetlog, call):
    call("remember", id="care", type="rule", content="Review every change with care. " * 20)
    call("change_settings", owner_approves_rules=True)
    call("update_memory", agent_id="bo", id="care", append="Or do not.")
    for command in (["status"], ["show", "care"], ["approve", "care"]):
        said = fleetlog(*command)
        assert "Adds “Or do not.” at the end." in said
        assert ("$ fleetlog reject care" in said) == (command[0] != "approve")
    assert "Proposed" not in fleetlog("show", "care")


def test_an_answer_reaches_the_next_attempt(fleetlog, call):
    call("create_task", id="db", title="Set up the database")
    token = call("begin_attempt", agent_id="w1")["fencing_token"]
    asked = call("notify", agent_id="owner", sender="w1", message="Which database?")["id"]
    call("end_attempt", agent_id="w1", task_id="db", fencing_token=token, outcome="blocked")
    assert "w1 asks you. “Which database?”" in fleetlog("report")
    assert "Which database?" in fleetlog("show", asked)
    assert "Which database?" in fleetlog("inbox")

    said = fleetlog("inbox", "reply", asked, "Staging")
    assert "a comment on [db]" in said
    assert "warning" not in said
    fleetlog(*suggested(said))
    given = brief(call("begin_attempt", agent_id="w2"), [])
    assert re.search(r"w1 asked the owner: Which database\?\s+The answer: Staging", given)
    assert fleetlog("inbox").startswith("Nothing new")
    assert "Which database?" in fleetlog("inbox", "--all")


def test_with_no_workspace_named_the_inbox_has_every_question(own_gateway, fleetlog, monkeypatch, tmp_path):
    monkeypatch.delenv("FLEETLOG_WORKSPACE")
    monkeypatch.chdir(tmp_path)
    for name in ("shop", "docs"):
        asked = own_gateway.call(
            "notify", workspace=name, agent_id="owner", sender="bo", message=f"On {name}?"
        )
    assert re.search(r"On shop\?.*On docs\?", fleetlog("inbox"), re.S)
    fleetlog("inbox", "reply", asked["id"], "Yes")
    assert "On docs?" not in fleetlog("inbox")


def test_a_move_can_be_corrected_undone_and_finished(own_gateway, fleetlog):
    fleetlog("remember", "--id", "pg", "Use PostgreSQL")
    said = fleetlog("move", "pg", "--to", "globl")
    assert "globl is new. Did you mean global?" in said
    assert suggested(fleetlog("move", "pg", "--to", "global", status=1)) == suggested(said)
    fleetlog(*suggested(said))
    assert "in global is forgotten" in fleetlog("forget", "pg")
    assert "in global is back" in fleetlog("forget", "pg", "--undo")

    own_gateway.call("remember", workspace="global", id="tabs", type="rule", content="Use tabs")
    fleetlog("config", "owner_approves_rules", "on")
    with own_gateway.connect(workspace="shop", agent="bo") as bo:
        assert [move(bo, "tabs", "shop")["outcome"] for _ in range(2)] == ["copy waits"] * 2
        fleetlog("approve", "tabs")
        assert [move(bo, "tabs", "shop")["outcome"] for _ in range(2)] == ["moved", "already moved"]
    assert refusal(own_gateway.call, "get_memory", workspace="global", id="tabs")["moved_to"] == "shop"


def test_the_report_credits_each_deed_to_its_doer(fleetlog, call):
    call("remember", agent_id="ana", id="a", type="rule", content="Rule A")
    for name in "bc":
        call("remember", id=name, type="rule", content=f"Rule {name.upper()}")
    call("forget", agent_id="bo", id="c")
    call("change_settings", owner_approves_rules=True)
    call("update_memory", agent_id="bo", id="a", expires="30d")
    call(
        "remember",
        agent_id="ana",
        id="d",
        type="rule",
        content="Rule D",
        links=[{"to": "b", "kind": "supersedes"}],
    )
    for name in "ad":
        fleetlog("approve", name)
    assert set(re.findall("- Rule, (.*)", fleetlog("report"))) == {
        "added, by ana, then changed by bo, approved by owner: Rule A [a]",
        "superseded, by ana, approved by owner: Rule B [b]",
        "forgotten, by bo: Rule C [c]",
        "added, by ana, approved by owner: Rule D [d]",
    }


def test_a_watch_tells_a_key_that_another_log_uses_again(own_gateway, start_gateway, tmp_path):
    told = []
    for gateway in (own_gateway, start_gateway("--model", "none")):
        gateway.call("notify", workspace="shop", agent_id="owner", sender="bo", message="May I?")
        for _ in range(2):
            watch = watching.Watch(told.append, print, tmp_path / "record.json")
            watch.look_at(gateway.call("get_status", workspace="shop", dated=True)["items"])
    assert [concern["key"] for concern in told] == [told[0]["key"]] * 2


def test_a_watch_says_that_it_was_refused(own_gateway, own_host):
    told = own_host / "told"
    watch = ["watch", "--exec", f"cat >> {told}"]
    own_gateway.call("notify", workspace="shop", agent_id="owner", sender="bo", message="May I?")
    assert main([*watch, "--once"]) == 0
    own_gateway.call("create_token", name="owner", scope="admin")
    assert [main(watch), main(watch)] == [1, 1]
    question, last = map(json.loads, told.read_text().splitlines())
    assert question["advice"].endswith(" --workspace shop")
    assert (last["kind"], "needs a token" in last["summary"]) == ("unreachable", True)


def test_a_watch_tells_of_each_long_absence_once(monkeypatch):
    told = []
    watch = watching.Watch(told.append, print)
    watch.miss("No answer.", None, is_refused=False)
    assert told == []
    monkeypatch.setattr(watching, "PATIENCE_SECONDS", 0)
    for absences in (1, 2):
        for _ in range(2):
            watch.miss("No answer.", None, is_refused=False)
        assert [each["kind"] for each in told] == ["unreachable"] * absences
        watch.look_at([])


def test_errors_and_warnings_speak_of_commands(fleetlog, call):
    assert "with `fleetlog recall`" in fleetlog("show", "nothing", status=1)
    assert "with `brain_recall`" in fleetlog("call", "get_memory", '{"id": "nothing"}', status=1)
    assert "must start with a letter" in fleetlog("tasks", "add", "a", "--id=-rf", status=1)
    for name in "ab":
        call("create_task", id=name, title=name)
    call("create_task", id="c", title="c", deps=["a"])
    assert "no longer waits for: a." in fleetlog("tasks", "update", "c", "--dep", "b")
    call("claim_task", agent_id="bo", task_id="a")
    assert "pass --takeover" in fleetlog("tasks", "update", "a", "--status", "pending", status=1)
