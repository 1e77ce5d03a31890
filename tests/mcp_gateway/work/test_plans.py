"""Plans change: nodes take a task's fields and join a running workflow, and tasks wait for their day."""

from datetime import UTC, datetime, timedelta

import pytest

from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.runs import status_of
from mcp_gateway.work.rules.tasks import create_task, update_task
from mcp_gateway.work.rules.workflows import create_workflow_dag
from tests.harness import refusal
from tests.story import NOON, Story

PLAN = [{"id": "build", "task": "Build"}, {"id": "ship", "task": "Ship", "deps": ["build"]}]


@pytest.fixture
def story():
    return Story()


def started(story, nodes=PLAN):
    run_id = story.do(create_workflow_dag, name="release", nodes=nodes).id
    return lambda node: story.state.tasks[f"{run_id}.{node}"]


def test_a_task_is_held_until_its_day(story):
    assert not story.do(create_task, id="look", title="Check again", not_before="7d").ready
    story.later(days=7, seconds=-1)
    assert story.do(claim_task, "bo") is None
    assert story.do(claim_task, "bo", task_id="look") is None
    assert (
        "held until 2026-03-09T12" in story.refused(update_task, task_id="look", status="in_progress").message
    )
    story.later(seconds=1)
    assert story.do(claim_task, "bo").id == "look"


def test_a_date_holds_until_the_day_begins_and_a_past_time_holds_nothing(story):
    story.do(create_task, id="later", title="Later", not_before="2026-03-05")
    assert story.state.tasks["later"].not_before == datetime(2026, 3, 5, tzinfo=UTC)
    assert story.do(create_task, title="Sooner", not_before="2026-01-01").ready
    assert story.do(update_task, task_id="later", not_before="now").ready


def test_a_holder_puts_its_task_off_and_other_edits_keep_the_hold(story):
    story.do(create_task, id="look", title="Check again")
    story.do(claim_task, "bo")
    story.do(update_task, "bo", task_id="look", status="pending", not_before="2h")
    story.do(update_task, task_id="look", priority=0)
    assert story.state.tasks["look"].not_before == NOON + timedelta(hours=2)


def test_a_child_waits_for_its_ancestors_day(story):
    story.do(create_task, id="epic", title="Epic", not_before="1d")
    story.do(create_task, id="story", title="Story", parent="epic")
    assert not story.do(create_task, id="step", title="Step", parent="story").ready
    story.later(days=1)
    assert story.do(claim_task, "bo").id == "step"


def test_a_node_takes_every_field_of_a_task_and_keeps_them_in_the_next_run(story):
    fields = {
        "title": "Build",
        "description": "With -O2",
        "priority": 0,
        "tags": ("ci",),
        "metadata": {"a": 1},
    }
    nodes = [{"id": "all", "task": "All"}, {"id": "build", "parent": "all", "not_before": "1h", **fields}]
    first = started(story, [node | {"tags": list(node.get("tags", ()))} for node in nodes])
    assert first("build").not_before == NOON + timedelta(hours=1)
    story.later(hours=1)
    for node in ("build", "all"):
        story.do(update_task, task_id=first(node).id, status="completed")
    second = started(story, [])
    for run in (first, second):
        assert {name: getattr(run("build"), name) for name in fields} == fields
        assert run("build").parent == run("all").id


def test_nodes_join_a_running_workflow_and_old_ones_can_wait_for_them(story):
    node = started(story)
    story.do(
        create_workflow_dag,
        name="release",
        add=True,
        nodes=[{"id": "sign", "task": "Sign", "deps": [node("build").id]}],
    )
    story.do(update_task, task_id=node("ship").id, deps=[node("sign").id])
    order = []
    while claimed := story.do(claim_task, "bo", workflow="release"):
        order.append(story.state.tasks[claimed.id].title)
        story.do(update_task, "bo", task_id=claimed.id, status="completed")
    assert order == ["Build", "Sign", "Ship"]
    assert status_of(story.state, story.state.workflows.named("release")) == "completed"


def test_a_node_added_after_a_failed_one_is_blocked_until_that_is_retried(story):
    node = started(story)
    story.do(update_task, task_id=node("build").id, status="failed")
    story.do(
        create_workflow_dag,
        name="release",
        add=True,
        nodes=[{"id": "tell", "task": "Tell", "deps": ["ship"]}],
    )
    assert node("tell").status == "blocked"
    story.do(update_task, task_id=node("build").id, status="pending")
    assert node("tell").status == "pending"


@pytest.mark.parametrize(
    ("nodes", "words"),
    [
        ([{"id": "build", "task": "Again"}], "these repeat: build"),
        ([{"id": "a", "task": "A", "deps": ["biuld"]}], "Did you mean"),
        ([{"id": "a"}], "needs a `task`, or a `title`"),
        ([{"id": "a", "task": "A", "parent": "nowhere"}], "no task 'nowhere'"),
        ([{"id": "a", "task": "A", "parent": "b"}, {"id": "b", "task": "B", "parent": "a"}], "`parent` out"),
        ([{"id": str(n), "task": "A"} for n in range(999)], "holds 1,000 nodes"),
        ([], "needs the `nodes`"),
    ],
)
def test_a_bad_addition_adds_nothing(story, nodes, words):
    started(story)
    assert words in story.refused(create_workflow_dag, name="release", add=True, nodes=nodes).message
    assert len(story.state.tasks) == 2


@pytest.mark.parametrize(
    ("given", "kept"), [({}, "bo"), ({"assignee": "bo"}, "bo"), ({"assignee": "cy"}, "cy")]
)
def test_retrying_anothers_node_does_not_assign_it_to_whoever_retried(story, given, kept):
    node = started(story, [{"id": "build", "task": "Build", "assignee": "bo"}])
    story.do(claim_task, "bo")
    story.do(update_task, "bo", task_id=node("build").id, status="failed")
    story.do(update_task, "owner", task_id=node("build").id, status="pending", takeover=True, **given)
    assert story.do(claim_task, kept).id == node("build").id


def test_a_waiting_agent_gets_a_task_when_its_time_comes(call):
    held = call("create_task", title="Check the certificate", not_before="2s", assignee="bo")["task"]
    assert held["not_before"] and not held["ready"]
    assert call("claim_task", agent_id="bo", wait_seconds=30)["task"]["id"] == held["id"]


def test_added_nodes_are_in_the_reply_the_history_and_the_past(call):
    call("create_workflow_dag", name="release", nodes=PLAN)
    assert "Pass `add`" in refusal(call, "create_workflow_dag", name="release", nodes=PLAN)["message"]
    more = {
        "name": "release",
        "add": True,
        "nodes": [{"id": "a", "task": "Sign"}, {"id": "b", "task": "Tell"}],
    }
    added = call("create_workflow_dag", **more, request_id="once")["nodes"]
    assert [node["id"] for node in added] == ["a", "b"]
    assert call("create_workflow_dag", **more, request_id="once")["nodes"] == added
    [*_, event] = call("get_history", id=added[0]["task_id"])["events"]
    assert (event["type"], [node["title"] for node in event["data"]["nodes"]]) == ("nodes_added", ["Sign"])
    assert {task["title"] for task in call("get_state_at", at="now")["tasks"]} == {
        "Build",
        "Ship",
        "Sign",
        "Tell",
    }
