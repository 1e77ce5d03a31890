import json
import subprocess
from types import SimpleNamespace

import pytest

from mcp_gateway.agents.rules.lifecycle import end_agent, start_agent
from mcp_gateway.core.results import Budget
from mcp_gateway.work.attempts import ended_attempts
from mcp_gateway.work.briefing import earlier_attempts
from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.tasks import create_task, update_task
from mcp_gateway.work.rules.workflows import create_workflow_dag
from projections.checkpoint.file import Checkpoint
from projections.folds.state import State
from projections.folds.tasks import TaskHistory
from tests.harness import refusal, run_fleetlog


def attempts_at(story, task_id):
    state = State("shop")
    records = [record for event, stamp in story.log for record, _ in state.apply(event, stamp)]
    history = [each for each in records if isinstance(each, TaskHistory) and each.task_id == task_id]
    attempts = list(ended_attempts(history, 100))[::-1]
    assert len(attempts) == state.tasks[task_id].attempts_ended
    return attempts


def test_each_attempt_says_why_it_ended_and_where_its_work_is(story):
    run = story.do(create_workflow_dag, name="w", nodes=[{"id": "a", "task": "Port it", "retries": 1}])
    task = {"task_id": f"{run.id}.a"}
    story.do(claim_task, "ana", ttl_seconds=60, branch="main", commit="a1")
    story.do(update_task, "ana", **task, comment="Half done", branch="port", commit="a2")
    story.do(update_task, "lead", **task, comment="Any news?", branch="main", commit="f0")
    story.later(minutes=2)
    story.do(start_agent, "bo", conversation="1", branch="main", commit="b0")
    story.do(claim_task, "bo")
    story.do(start_agent, "bo", conversation="1", branch="second-try")
    story.do(end_agent, "bo")
    story.do(claim_task, "cy", branch="cy")
    story.do(update_task, "di", **task, takeover=True, branch="di")
    story.do(update_task, "di", **task, status="failed", comment="No driver")
    story.do(claim_task, "ed")
    story.do(update_task, "ed", **task, status="pending")
    story.do(claim_task, "flo")

    attempts = attempts_at(story, task["task_id"])
    assert [(a.agent, a.outcome, a.ended_by, a.branch, a.commit, a.later_branch) for a in attempts] == [
        ("ana", "lease lapsed", None, "port", "a2", None),
        ("bo", "agent ended", None, "main", None, "second-try"),
        ("cy", "taken over", "di", "cy", None, None),
        ("di", "failed and retried", None, "di", None, None),
        ("ed", "handed back", None, None, None, None),
    ]
    assert [[c.text for c in a.comments] for a in attempts] == [
        ["Half done", "Any news?"],
        [],
        [],
        ["No driver"],
        [],
    ]


def test_a_failure_with_no_start_is_an_attempt_and_talk_does_not_bury_its_reason(story):
    story.do(create_task, title="Port it", id="t")
    story.do(update_task, "ana", task_id="t", status="failed", comment="No driver")
    for n in range(6):
        story.do(update_task, "lead", task_id="t", comment=f"Ping {n}")
    [attempt] = attempts_at(story, "t")
    assert (attempt.agent, attempt.outcome) == ("ana", "failed")
    assert [comment.text for comment in attempt.comments] == ["No driver", "Ping 4", "Ping 5"]


def test_a_finished_task_keeps_its_commit_when_its_holder_comments_from_elsewhere(story):
    story.do(create_task, title="Port it", id="t")
    story.do(claim_task, "ana", branch="main", commit="a1")
    story.do(update_task, "ana", task_id="t", status="completed", branch="port", commit="a2")
    story.do(update_task, "ana", task_id="t", comment="Also faster", branch="other", commit="a3")
    assert (story.state.tasks["t"].branch, story.state.tasks["t"].commit) == ("port", "a2")


@pytest.mark.anyio
async def test_history_is_read_only_for_a_task_with_a_past_and_its_loss_is_only_a_warning(story, tmp_path):
    checkpoint, warnings = Checkpoint(tmp_path / "file", "log", lambda: None), []
    checkpoint.abandon()
    call = SimpleNamespace(
        checkpoint=checkpoint, workspace_name="shop", operation="claim_task", warn=warnings.append
    )
    story.do(create_task, title="Port it", id="t")
    for expected in (0, 1):
        story.do(claim_task, "ana")
        assert await earlier_attempts(call, story.state.tasks["t"], Budget(), through=None) == ()
        assert len(warnings) == expected
        story.do(update_task, "ana", task_id="t", status="pending")


def test_a_claim_brings_the_past_and_a_retry_from_a_later_commit_is_told_the_same(call):
    call("remember", id="rounding", content="Invoice totals are rounded half to even, once, at the end.")
    call("remember", id="tied", content="Ask Mara before any edit here.", files=["billing/"])
    call("remember", id="lunch", content="The canteen closes at two on Fridays.")
    call(
        "create_task", id="epic", title="Euro launch", description="Customers in Spain pay in euros from May."
    )
    call("create_task", id="rates", title="Fetch exchange rates")
    call("update_task", task_id="rates", status="completed", branch="rates", commit="abc", agent_id="ana")
    title = "Fix the rounding of invoice totals in billing/total.py"
    call("create_task", id="t", title=title, parent="epic", deps=["rates"])
    call("claim_task", task_id="t", agent_id="bo", branch="round")
    call("update_task", task_id="t", status="pending", comment="Floats drift", agent_id="bo")

    claim = call("claim_task", task_id="t", agent_id="cy", request_id="r", commit="c1")
    [attempt], [dep] = claim["attempts"], claim["task"]["dep_comments"]
    assert (attempt["agent"], attempt["branch"], attempt["comments"][0]["text"]) == (
        "bo",
        "round",
        "Floats drift",
    )
    assert (dep["branch"], dep["commit"]) == ("rates", "abc")
    assert claim["parent"]["description"] == "Customers in Spain pay in euros from May."
    assert {memory["id"] for memory in claim["memories"]} == {"rounding", "tied"}
    assert {each["agent"] for each in call("get_showings", id="tied")["showings"]} == {"bo", "cy"}

    call("update_task", task_id="t", status="failed", agent_id="cy")
    again = call("claim_task", task_id="t", agent_id="cy", request_id="r", commit="c2")
    assert (again["fencing_token"], again["attempts"]) == (claim["fencing_token"], claim["attempts"])
    assert refusal(call, "claim_task", task_id="epic", agent_id="cy", request_id="r")["code"] == "conflict"


def test_a_long_past_stays_within_the_budget(call):
    call("create_task", id="epic", title="Launch", description="word " * 5000)
    call("create_task", id="t", title="Port it", parent="epic")
    for n in range(12):
        call("claim_task", task_id="t", agent_id=f"w{n}")
        call("update_task", task_id="t", status="pending", comment="long " * 3000, agent_id=f"w{n}")
    claim = call("claim_task", task_id="t", agent_id="last", max_tokens=600)
    assert len(json.dumps(claim, separators=(",", ":"))) <= 2400
    assert (claim["more"], claim["attempts"][0]["agent"], claim["parent"]["id"]) == (True, "w11", "epic")


def test_the_bridge_and_the_command_line_say_where_the_work_is(gateway, workspace, call, own_host):
    def git(*words):
        command = ["git", "-c", "user.name=Ana", "-c", "user.email=ana@example.org", *words]
        return subprocess.run(
            command, cwd=own_host, check=True, capture_output=True, text=True
        ).stdout.strip()

    def fleetlog(*words, **options):
        env = {"FLEETLOG_URL": gateway.url, "FLEETLOG_WORKSPACE": workspace}
        return run_fleetlog(*words, env=env, cwd=own_host, **options).stdout

    git("init", "-b", "port")
    git("commit", "--allow-empty", "-m", "Begin")
    call("create_task", id="t", title="Port it")
    arguments = {"task_id": "t", "status": "failed", "comment": "No driver"}
    request = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "update_task", "arguments": arguments},
    }
    fleetlog("mcp", "--agent", "ana", "--no-serve", input=json.dumps(request) + "\n")
    call("update_task", task_id="t", status="pending")
    git("switch", "-c", "again")
    past = f"ana: failed, on port, at {git('rev-parse', 'HEAD')[:12]}\n    ana: No driver"
    assert past in fleetlog("tasks", "claim", "--agent", "bo")
    shown = fleetlog("tasks", "show", "t")
    assert past in shown
    assert "branch: again" in shown
