from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.runs import status_of
from mcp_gateway.work.rules.tasks import create_task, update_task
from mcp_gateway.work.rules.workflows import create_workflow_dag
from tests.harness import refusal

CHAIN = [
    {"id": "a", "task": "Build"},
    {"id": "b", "task": "Test", "deps": ["a"]},
    {"id": "c", "task": "Ship", "deps": ["b"]},
]


def statuses(story, run):
    workflow = story.state.workflows[run.id]
    return status_of(story.state, workflow), [
        story.state.tasks[task_id].status for task_id in workflow.task_ids
    ]


def test_twenty_agents_claim_one_task_and_a_loser_cannot_start_it(call):
    call("create_task", title="Migrate", id="t")
    with ThreadPoolExecutor(20) as pool:
        claims = list(pool.map(lambda n: call("claim_task", agent_id=f"w{n}"), range(20)))
    [winner] = [claim["task"]["assignee"] for claim in claims if claim["task"]]
    loser = "w1" if winner == "w0" else "w0"
    error = refusal(call, "update_task", task_id="t", status="in_progress", agent_id=loser)
    assert (error["code"], error["holder"]) == ("conflict", winner)


def test_every_tool_agrees_that_a_waiting_task_is_not_ready(call):
    a, b, _ = (node["task_id"] for node in call("create_workflow_dag", name="release", nodes=CHAIN)["nodes"])
    assert [task["id"] for task in call("get_tasks", ready=True)["tasks"]] == [a]
    assert [node["ready"] for node in call("get_workflow", name="release")["nodes"]] == [True, False, False]
    assert call("claim_task", task_id=b, agent_id="w")["task"] is None
    for status in ("in-progress", "done"):
        error = refusal(call, "update_task", task_id=b, status=status)
        assert (error["code"], error["deps"]) == ("blocked", [a])
    assert call("update_task", task_id=a, status="done", comment="Built as v2", agent_id="x")[
        "unblocked"
    ] == [b]
    [handed_on] = call("claim_task", agent_id="w")["task"]["dep_comments"]
    assert (handed_on["by"], handed_on["comment"]) == ("x", "Built as v2")


def test_a_waiter_gets_work_as_it_becomes_ready_and_its_assignee_is_told(call):
    nodes = [CHAIN[0] | {"assignee": "x"}, CHAIN[1] | {"assignee": "w"}]
    a, b = (node["task_id"] for node in call("create_workflow_dag", name="release", nodes=nodes)["nodes"])
    assert call("get_inbox", agent_id="w")["items"] == []
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, "get_inbox", agent_id="w", wait_seconds=50)
        call("update_task", task_id=a, status="completed", agent_id="x")
        assert [(item["kind"], item["task_id"]) for item in waiting.result()["items"]] == [("task", b)]
        waiting = pool.submit(call, "claim_task", agent_id="y", wait_seconds=50)
        call("create_task", title="For anyone", id="t")
        assert waiting.result()["task"]["id"] == "t"


def test_a_retried_claim_gets_its_first_result_whatever_has_happened_since(call):
    call("create_task", title="One")
    call("create_task", title="Two")
    first = call("claim_task", agent_id="w", request_id="r")
    call("update_task", task_id=first["task"]["id"], status="completed", agent_id="w")
    assert call("claim_task", agent_id="w", request_id="r") == first


def test_the_most_urgent_then_the_oldest_goes_first_and_assigned_work_is_kept(story):
    story.do(create_task, title="Later", id="later", priority="low")
    story.do(create_task, title="Hers", id="hers", priority=0, assignee="ines")
    story.do(create_task, title="First", id="first", tags=["db", "ops"])
    story.do(create_task, title="Second", id="second")
    assert story.do(claim_task, tags=["db", "web"]) is None
    assert [story.do(claim_task).id for _ in range(3)] == ["first", "second", "later"]
    assert story.do(claim_task) is None
    assert story.do(claim_task, "ines").id == "hers"


def test_work_of_a_dead_agent_comes_back_and_its_late_write_is_refused(story):
    story.do(create_task, title="Migrate", id="t", assignee="a")
    old = story.do(claim_task, "a", ttl_seconds=60).fencing_token
    story.later(seconds=60)
    new = story.do(claim_task, "b").fencing_token
    assert new > old
    for late in (
        {"status": "completed"},
        {"status": "completed", "fencing_token": old},
        {"comment": "x", "fencing_token": old},
    ):
        assert story.refused(update_task, "a", task_id="t", **late).code == "conflict"
    assert (
        story.do(update_task, "anonymous", task_id="t", status="completed", fencing_token=new).status
        == "completed"
    )


def test_only_the_holders_update_renews_the_lease(story):
    story.do(create_task, title="Migrate", id="t")
    first = story.do(claim_task, "a", ttl_seconds=60).lease_expires_at
    story.later(seconds=30)
    assert story.do(update_task, "b", task_id="t", comment="Any news?").lease_expires_at == first
    assert story.do(update_task, "a", task_id="t", comment="Halfway").lease_expires_at == first + timedelta(
        seconds=30
    )


def test_a_lapsed_holder_may_still_finish_what_no_one_else_has_taken(story):
    story.do(create_task, title="Migrate", id="t")
    story.do(claim_task, "a", ttl_seconds=60)
    story.later(minutes=2)
    assert story.state.tasks.is_ready(story.state.tasks["t"])
    assert story.do(update_task, "a", task_id="t", status="completed").assignee == "a"


def test_a_takeover_fences_the_old_holder_out_and_tells_it(story):
    story.do(create_task, title="Migrate", id="t")
    old = story.do(claim_task, "a").fencing_token
    assert story.do(update_task, "b", task_id="t", takeover=True).fencing_token > old
    assert story.refused(update_task, "a", task_id="t", status="completed").details["holder"] == "b"
    assert "took over" in story.messages_to("a")[0].message


def test_tasks_cannot_wait_for_or_descend_from_themselves(story):
    story.do(create_task, title="A", id="a")
    story.do(create_task, title="B", id="b", deps=["a"], parent="a")
    assert "a -> b -> a" in story.refused(update_task, task_id="a", deps=["b"]).message
    assert story.refused(update_task, task_id="a", parent="b").code == "invalid"
    assert story.refused(create_task, title="C", id="c", deps=["c"]).code == "invalid"
    assert story.refused(create_task, title="C", deps=["nobody"]).code == "not_found"
    assert story.refused(create_task, title="A again", id="a").code == "conflict"


@pytest.mark.parametrize(
    ("nodes", "said"),
    [
        ([CHAIN[0] | {"deps": ["c"]}, *CHAIN[1:]], "a -> c -> b -> a"),
        ([CHAIN[1]], "waits for 'a'"),
        ([CHAIN[0], CHAIN[0]], "repeat: a"),
        ([], "needs `nodes`"),
    ],
)
def test_a_graph_that_cannot_run_is_refused(story, nodes, said):
    assert said in story.refused(create_workflow_dag, name="release", nodes=nodes).message
    assert not story.state.exists


def test_a_failed_node_is_retried_then_blocks_what_follows_until_it_is_mended(story):
    run = story.do(create_workflow_dag, name="release", nodes=[CHAIN[0] | {"retries": 1}, *CHAIN[1:]])
    for expected in (("running", ["pending"] * 3), ("failed", ["failed", "blocked", "blocked"])):
        story.do(update_task, task_id=story.do(claim_task).id, status="failed")
        assert statuses(story, run) == expected
    assert story.do(update_task, task_id=f"{run.id}.a", status="completed").unblocked == (f"{run.id}.b",)
    assert statuses(story, run) == ("running", ["completed", "pending", "pending"])


def test_a_workflow_runs_again_by_name_once_it_has_ended(story):
    first = story.do(create_workflow_dag, name="release", nodes=CHAIN)
    assert story.refused(create_workflow_dag, name="release").code == "conflict"
    while task := story.do(claim_task):
        story.do(update_task, task_id=task.id, status="completed")
    second = story.do(create_workflow_dag, name="release")
    assert (statuses(story, first)[0], story.state.workflows[second.id].run) == ("completed", 2)
    assert story.state.tasks[f"{second.id}.c"].deps == (f"{second.id}.b",)


def test_a_nodes_text_stays_text_in_mermaid(call):
    call("create_workflow_dag", name="w", nodes=[{"id": "end", "task": '"] --> x["<b>'}])
    assert (
        call("get_workflow", name="w")["mermaid"]
        == 'graph TD\n  n0["end: #34;#93; --#62; x#91;#34;#60;b#62; (ready)"]'
    )


def test_renewing_for_longer_holds_through_later_updates(story):
    story.do(create_task, title="Migrate", id="t")
    for ttl_seconds in (5, 3600):
        story.do(claim_task, "a", task_id="t", ttl_seconds=ttl_seconds)
    assert story.do(update_task, "a", task_id="t", comment="On it").lease_expires_at == story.now + timedelta(
        hours=1
    )


def test_reassigning_leased_work_shows_the_assignee_and_warns_of_the_holder(story):
    story.do(create_task, title="Migrate", id="t")
    story.do(claim_task, "a")
    left = story.do(update_task, task_id="t", assignee="b")
    assert (left.assignee, left.holder, "a still holds" in story.warnings[0]) == ("b", "a", True)
    assert story.do(update_task, "c", task_id="t", takeover=True).assignee == "c"
