"""The owner's commands, against a real gateway."""

import json
import os
import re
import shlex
import subprocess

import pytest

from fleetlog.errors import Unreachable
from fleetlog.owner.moving import move
from tests.harness import FLEETLOG, eventually, refusal, run_fleetlog

PLAN = [{"id": "api", "task": "Write the API"}, {"id": "ship", "task": "Ship it", "deps": ["api"]}]


def fail_a_run(call, name="release"):
    call("create_workflow_dag", name=name, nodes=PLAN)
    task = call("claim_task", agent_id="bo", workflow=name)["task"]["id"]
    call("update_task", agent_id="bo", task_id=task, status="failed", comment="No schema; $(touch owned)")
    return task


def test_status_names_a_failure_and_its_own_advice_mends_it(fleetlog, call, workspace):
    assert fleetlog("status", "--check").startswith(f"Nothing needs you in {workspace}.\n")
    fail_a_run(call)
    said = fleetlog("status", "--check", status=1)
    assert "Run 1 of release failed at api." in said
    assert "> No schema" in said
    fleetlog(*shlex.split(re.search(r"  \$ fleetlog (.*)", said)[1]))
    fleetlog("status", "--check")
    assert call("claim_task", agent_id="cy")["task"]["title"] == "Write the API"


def test_a_stuck_run_is_called_so(fleetlog, call):
    [api, _] = call("create_workflow_dag", name="release", nodes=PLAN)["nodes"]
    call("update_task", task_id=api["task_id"], status="blocked")
    assert "run 1  stuck" in fleetlog("workflow")
    assert "It cannot go on: api is blocked." in fleetlog("workflow", "release")
    assert call("get_workflow", name="release")["status"] == "running"


def test_status_fits_a_screen_and_things_are_dismissed_by_key_or_kind(fleetlog, call):
    fail_a_run(call)
    for n in range(30):
        call("remember", agent_id="bo", type="rule", content=f"Rule number {n}")
    said = fleetlog("status")
    assert len(said.splitlines()) <= 24
    assert "and 25 more" in said
    assert "Nothing on the list has the key 'failed-1'" in fleetlog(
        "status", "--dismiss", "failed-1", status=1
    )
    assert "Dismissed 1 thing." in fleetlog("status", "--dismiss", re.search(r"failed-\d+", said)[0])
    assert "Dismissed 30 things." in fleetlog("status", "--dismiss", "rule_change")
    fleetlog("status", "--check")


def test_the_owner_answers_a_question(fleetlog, call):
    asked = call("notify", agent_id="owner", sender="bo", message="Which database?")["id"]
    assert f"bo  [{asked}]  (new, unanswered)\n    Which database?" in fleetlog("inbox")
    assert "no message 'msg_x'" in fleetlog("inbox", "reply", "msg_x", "Hello", status=1)
    assert "Sent to bo." in fleetlog("inbox", "reply", asked, "Staging,", "please")
    fleetlog("status", "--check")
    [answer] = call("get_inbox", agent_id="bo")["items"]
    assert (answer["from"], answer["message"], answer["about"]) == ("owner", "Staging, please", asked)

    fleetlog("inbox", "reply", answer["id"], "Which schema?", "--agent", "bo")
    assert "Which schema?" in fleetlog("status", "--check", status=1)


def test_the_owner_approves_and_rejects(fleetlog, call):
    fleetlog("config", "owner_approves_rules", "on")
    for name in ("tests", "force"):
        assert "Proposed as" in fleetlog(
            "remember", "--type", "rule", "--id", name, f"On {name}", "--agent", "bo"
        )
    assert "is approved" in fleetlog("approve", "tests")
    assert "is rejected" in fleetlog("reject", "force", "--reason", "Too risky")
    assert "a current rule" in fleetlog("show", "tests")
    assert re.search(r"owner settled the ballot on it as rejected\n +> Too risky", fleetlog("why", "force"))


def test_show_forget_and_workspaces(fleetlog, call, workspace):
    call("remember", id="db", title="Staging", content="It runs PostgreSQL 15", tags=["database"])
    call("update_memory", id="db", content="It runs PostgreSQL 16")
    fleetlog("tasks", "add", "Upgrade it", "--id", "upgrade", "--not-before", "2999-01-01")
    assert "PostgreSQL 16" in fleetlog("show", "db")
    assert "PostgreSQL 15" in fleetlog("show", "db", "--version", "1")
    assert "held until 299" in fleetlog("show", "upgrade")
    assert re.search(rf"\* +{workspace} +1 memory", fleetlog("workspaces"))
    fleetlog("forget", "db", "--reason", "Gone")
    assert "is forgotten" in fleetlog("show", "db", status=1)
    fleetlog("forget", "db", "--undo")
    assert "PostgreSQL 16" in fleetlog("show", "db")


def test_the_report_tells_what_happened(fleetlog, call):
    api = fail_a_run(call)
    call("update_task", agent_id="bo", task_id=api, status="pending")
    call("claim_task", agent_id="cy")
    call(
        "update_task",
        agent_id="cy",
        task_id=api,
        status="completed",
        comment="Done",
        branch="api",
        commit="c0ffee12345",
    )
    call(
        "remember",
        agent_id="cy",
        id="rest",
        type="decision",
        content="We use REST. ![x](http://example.org/x)",
    )
    call("remember", agent_id="bo", id="slow", content="The tests take <b>nine</b> minutes.")
    call("leave_handoff", agent_id="cy", summary="Wrote the API.", open_threads=["Paginate the list"])
    call("ingest", memories=[{"origin": "old.md", "content": "An old note", "occurred_at": "2020-01-01"}])

    sections = dict(part.split("\n\n", 1) for part in fleetlog("report", "--since", "1d").split("\n## ")[1:])
    assert (
        "completed by cy, on api at c0ffee12, after 1 earlier attempt (bo: failed): “Done”"
        in sections["Done"]
    )
    assert (
        sections["Decided"] == "- Decision, added, by cy: We use REST. ![x\\](http://example.org/x) [rest]\n"
    )
    assert "take \\<b>nine\\</b> minutes" in sections["Learned"]
    assert "1 more memory came by import." in sections["Learned"]
    assert re.search(r"Ship it \[.*\], ready\n- cy left open: Paginate the list", sections["Left open"])
    later = json.loads(fleetlog("report", "--since", "now", "--json"))
    assert (later["done"], later["decided"], later["totals"]["open_tasks"]) == ([], [], 1)


def test_a_watch_misses_nothing_across_a_kill_and_a_failing_command(gateway, call, workspace, own_host):
    told, gate = own_host / "told", own_host / "gate"
    watch = [
        "watch",
        "--url",
        gateway.url,
        "--workspace",
        workspace,
        "--exec",
        f"test -e {gate} && cat >> {told}",
    ]
    told.touch()
    gate.touch()

    def summaries():
        return [json.loads(line)["summary"] for line in told.read_text().splitlines()]

    with subprocess.Popen([*FLEETLOG, *watch], cwd=own_host, env=os.environ) as running:
        try:
            fail_a_run(call)
            eventually(lambda: list(own_host.rglob("watches/*.json")))
            assert "already running" in run_fleetlog(*watch).stderr
        finally:
            running.kill()
    call("notify", agent_id="owner", sender="bo", message="Anyone there?")
    gate.unlink()
    assert run_fleetlog(*watch, "--once").returncode == 1
    gate.touch()
    for _ in range(2):
        assert run_fleetlog(*watch, "--once").returncode == 0
    assert summaries() == ["Run 1 of release failed at api.", "bo asks you."]
    assert not (own_host / "owned").exists()


@pytest.fixture
def elsewhere(workspace):
    return f"{workspace}-b"


def test_a_moved_memory_keeps_what_it_had_and_the_way_back(fleetlog, call, workspace, elsewhere):
    call("remember", id="stays", content="The van is blue.")
    fields = {"title": "Staging", "tags": ["db"], "files": ["db/"], "metadata": {"port": 5432}}
    call(
        "remember",
        agent_id="bo",
        id="db",
        type="decision",
        content="Use PostgreSQL",
        links=["stays"],
        **fields,
    )
    call("update_memory", id="db", status="stale", reason="No driver is left")
    before = call("get_memory", id="db")["memory"]

    assert "links to [stays] stay behind" in fleetlog("move", "db", "--to", elsewhere)
    assert f"already in {elsewhere}" in fleetlog("move", "db", "--to", elsewhere)
    after = call("get_memory", id="db", workspace=elsewhere)["memory"]
    for name in (*fields, "content", "type", "status", "stale_reason"):
        assert after[name] == before[name]
    assert after["occurred_at"] == before["created_at"]
    assert "db" not in [hit["id"] for hit in call("brain_recall", query="PostgreSQL")["results"]]
    assert refusal(call, "get_memory", id="db")["moved_to"] == elsewhere
    way_back = re.search("Its past: fleetlog (.*)", fleetlog("show", "db", "--workspace", elsewhere))[1]
    assert re.search(
        f"bo stored it.*moved it to the workspace {elsewhere}", fleetlog(*way_back.split()), re.S
    )

    fleetlog("move", "db", "--to", workspace, "--workspace", elsewhere)
    assert call("get_memory", id="db")["memory"]["content"] == "Use PostgreSQL"


@pytest.mark.parametrize("cut_after", range(1, 7))
def test_a_move_that_was_cut_off_is_finished_by_the_next(gateway, call, workspace, elsewhere, cut_after):
    call("remember", id="db", content="Use PostgreSQL 15", tags=["old"])
    call("update_memory", id="db", status="stale")
    with gateway.connect(workspace=workspace) as connection:
        answer, calls = connection.call, []

        def call_then_lose_the_reply(*arguments, **named):
            calls.append(arguments)
            try:
                return answer(*arguments, **named)
            finally:
                if len(calls) == cut_after:
                    raise Unreachable("cut off")

        connection.call = call_then_lose_the_reply
        with pytest.raises(Unreachable):
            move(connection, "db", elsewhere)
        was_edited = cut_after < 6
        if was_edited:
            call("update_memory", id="db", content="Use PostgreSQL 16", tags=[])
        move(connection, "db", elsewhere)
    assert call("list_records", kind="memories")["records"] == []
    [copy] = call("list_records", kind="memories", workspace=elsewhere)["records"]
    expected = ("Use PostgreSQL 16", []) if was_edited else ("Use PostgreSQL 15", ["old"])
    assert (copy["content"], copy["tags"], copy["status"]) == (*expected, "stale")


def test_a_move_overwrites_nothing_and_doubles_nothing(fleetlog, call, elsewhere):
    call("remember", id="db", content="Use PostgreSQL")
    call("remember", id="van", content="The van is blue.", tags=["fleet"])
    call("remember", id="db", content="Use SQLite", workspace=elsewhere)
    call("remember", id="colour", content="The van is blue.", workspace=elsewhere)
    assert "a new id with --id" in fleetlog("move", "db", "--to", elsewhere, status=1)
    fleetlog("move", "db", "--to", elsewhere, "--id", "big-db")
    assert "Moved [colour]" in fleetlog("move", "van", "--to", elsewhere)
    there = call("list_records", kind="memories", workspace=elsewhere)["records"]
    assert [(each["id"], each["content"], each["tags"]) for each in there] == [
        ("big-db", "Use PostgreSQL", []),
        ("colour", "The van is blue.", ["fleet"]),
        ("db", "Use SQLite", []),
    ]


def test_a_rule_stays_until_its_copy_is_approved_and_then_opens_from_its_old_home(start_gateway):
    gateway = start_gateway("--model", "none")
    with gateway.connect(workspace="shop", agent="bo") as bo:
        bo.call("remember", id="push", type="rule", content="Never push to main.")
        gateway.call("change_settings", workspace="global", owner_approves_rules=True)
        for _ in range(2):
            assert move(bo, "push", "global")["outcome"] == "copy waits"
        assert bo.call("get_memory", id="push")["workspace"] == "shop"
        gateway.call("settle_ballot", workspace="shop", memory_id="push", verdict="approve")
        assert [move(bo, "push", "global")["outcome"] for _ in range(2)] == ["moved", "already moved"]
        assert bo.call("get_memory", id="push")["workspace"] == "global"
        assert bo.call("get_memory", id="push", version=1)["workspace"] == "shop"
