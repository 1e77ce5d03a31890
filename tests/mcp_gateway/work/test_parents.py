"""What parents mean for the order of work, and who has a task that was never leased."""

from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from mcp_gateway.core.refusals import Refusal
from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.tasks import create_task, update_task
from tests.story import Story


def plan(story, **tasks):
    for name, fields in tasks.items():
        story.do(create_task, id=name, title=name, **fields)


def drain(story):
    order = []
    while taken := story.do(claim_task):
        story.do(update_task, task_id=taken.id, status="completed")
        order.append(taken.id)
    return order


def test_a_child_waits_for_what_its_ancestors_wait_for_and_goes_before_them(story):
    plan(
        story,
        permit={"priority": 4},
        epic={"deps": ["permit"], "priority": 0},
        part={"parent": "epic"},
        step={"parent": "part"},
    )
    assert story.state.tasks.waits_for(story.state.tasks["step"]) == ["permit"]
    assert story.do(update_task, task_id="permit", status="completed").unblocked == ("epic", "part", "step")
    assert drain(story) == ["step", "part", "epic"]


def test_a_child_does_not_wait_for_its_parents_own_descendants(story):
    plan(story, epic={}, first={"parent": "epic"}, second={"parent": "epic", "priority": 1})
    story.do(update_task, task_id="epic", deps=["first"])
    assert drain(story) == ["second", "first", "epic"]


def test_by_id_a_parent_or_a_waiting_child_can_be_claimed_and_completed(story):
    plan(
        story,
        permit={},
        epic={"deps": ["permit"]},
        child={"parent": "epic"},
        other={},
        part={"parent": "other"},
    )
    for task_id in ("child", "other"):
        assert story.do(claim_task, task_id=task_id).status == "in_progress"
        assert story.do(update_task, task_id=task_id, status="completed").status == "completed"


names = st.sampled_from("abcdef")


@given(st.lists(st.tuples(names, st.sampled_from(["parent", "deps"]), names), max_size=14))
def test_no_mix_of_parents_and_deps_leaves_work_that_is_never_handed_out(edges):
    story = Story()
    plan(story, **{name: {} for name in "abcdef"})
    for task_id, field, other in edges:
        value = other if field == "parent" else [*story.state.tasks[task_id].deps, other]
        with suppress(Refusal):
            story.do(update_task, task_id=task_id, **{field: value})
    assert sorted(drain(story)) == list("abcdef")


def test_every_view_agrees_that_the_child_waits(call):
    call("create_task", id="permit", title="Permit")
    call("create_task", id="epic", title="Epic", deps=["permit"])
    call("create_task", id="child", title="Child", parent="epic")
    assert [task["id"] for task in call("get_tasks", ready=True)["tasks"]] == ["permit"]
    assert call("query_sql", sql="SELECT id FROM tasks WHERE ready")["rows"] == [["permit"]]
    assert call("get_state_at", at="now", limit=1)["tasks"][0]["waiting_on"] == ["permit"]
    call("update_task", task_id="permit", status="completed")
    assert call("query_sql", sql="SELECT id FROM tasks WHERE ready ORDER BY id")["rows"] == [
        ["child"],
        ["epic"],
    ]


def test_the_second_agent_to_start_a_task_is_told_who_has_it(story):
    plan(story, ship={}, hers={"assignee": "ana"})
    for agent, told in (("ana", False), ("ana", False), ("bo", True), ("bo", True)):
        story.do(update_task, agent, task_id="ship", status="in_progress")
        assert any("ana already has [ship]" in warning for warning in story.warnings) == told
    story.do(update_task, "bo", task_id="hers", status="in_progress")
    assert "assigned to ana" in story.warnings[0]
