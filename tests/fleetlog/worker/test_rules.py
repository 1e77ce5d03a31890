"""The gateway's side, with a clock that the test moves."""

import pytest

from mcp_gateway.agents.rules.attempts import BeginAttempt, begin_attempt, end_attempt, keep_attempt
from mcp_gateway.agents.rules.lifecycle import end_agent, start_agent
from mcp_gateway.agents.rules.offers import Offers, foundations
from mcp_gateway.core.draft import Draft
from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.tasks import create_task, update_task
from mcp_gateway.work.rules.workflows import create_workflow_dag
from projections.folds.tasks import Tasks
from tests.story import Story


def begin(draft: Draft, command: BeginAttempt):
    return begin_attempt(draft, (command, False))


@pytest.fixture
def story():
    story = Story()
    story.do(create_task, id="vat", title="Raise the VAT")
    return story


def ids_of(begun):
    return {"task_id": begun.task_id, "fencing_token": begun.fencing_token}


def test_dead_hosts_count_towards_the_three_and_their_agents_end(story):
    story.do(claim_task, "bo", ttl_seconds=10)  # No attempt of a worker's.
    story.later(seconds=10)
    statuses = []
    for name in ("one", "two", "three"):
        story.do(begin, name)
        story.do(start_agent, name, conversation="its client's")
        story.later(minutes=5)
        statuses.append(story.state.tasks["vat"].status)
        assert story.state.agents[name].has_ended
    assert statuses == ["pending", "pending", "failed"]
    assert story.do(begin, "four") is None and "four" not in story.state.agents


def test_a_lease_is_renewed_only_when_due_and_is_put_back_to_its_term(story):
    ids = ids_of(story.do(begin, "one"))
    story.later(seconds=90)
    assert (story.do(keep_attempt, "one", **ids).seconds_left, story.events) == (210, [])
    story.later(seconds=20)
    assert story.do(keep_attempt, "one", **ids).seconds_left == 300
    story.do(claim_task, "one", task_id="vat")
    assert story.do(keep_attempt, "one", **ids).seconds_left == story.state.tasks["vat"].lease_seconds == 300


@pytest.mark.parametrize(("outcome", "status"), [("completed", "completed"), ("failed", "pending")])
def test_after_a_lapse_only_finished_work_counts(story, outcome, status):
    ids = ids_of(story.do(begin, "one"))
    story.later(minutes=5)
    assert story.do(keep_attempt, "one", **ids).lost == "its lease ran out"
    assert story.do(end_attempt, "one", **ids, outcome=outcome, commit="abc1234").status == status
    assert story.state.tasks["vat"].commit == "abc1234"


def test_a_late_end_leaves_the_next_attempt_alone(story):
    ids = ids_of(story.do(begin, "one"))
    story.later(minutes=5)
    story.do(begin, "two")
    story.do(end_attempt, "one", **ids, outcome="completed", commit="abc1234")
    task = story.state.tasks["vat"]
    assert (task.worker, task.commit) == ("two", None)


def test_ending_its_agent_stops_an_attempt(story):
    ids = ids_of(story.do(begin, "one"))
    story.do(end_agent, "one")
    assert story.do(keep_attempt, "one", **ids).lost == "its agent was ended"
    assert story.do(end_attempt, "one", **ids, outcome="stopped").status == "pending"


@pytest.mark.parametrize(("put_off", "status"), [({}, "failed"), ({"not_before": "1h"}, "pending")])
def test_an_agent_cannot_hand_its_task_back_for_ever_unless_it_puts_it_off(story, put_off, status):
    for name in ("one", "two", "three"):
        ids = ids_of(story.do(begin, name))
        story.do(update_task, name, task_id="vat", status="pending", **put_off)
        assert story.do(begin, "eager") is None
        story.do(end_attempt, name, **ids, outcome="completed")
        story.later(hours=2)
    assert story.state.tasks["vat"].status == status


def test_a_task_that_gained_a_dep_meanwhile_goes_back_to_wait_for_it(story):
    ids = ids_of(story.do(begin, "one"))
    story.do(create_task, id="law", title="Wait for the law")
    story.do(update_task, task_id="vat", deps=["law"])
    assert story.do(end_attempt, "one", **ids, outcome="completed").status == "pending"


def test_a_child_builds_on_its_parents_deps_and_a_parent_on_its_children(story):
    story.do(create_task, id="epic", title="Epic", deps=["vat"])
    story.do(create_task, id="part", title="Part", parent="epic")
    for task_id in ("vat", "part"):
        story.do(update_task, task_id=task_id, status="completed", branch=task_id)
    found = {
        each: [t.id for t in foundations(story.state, story.state.tasks[each])] for each in ("part", "epic")
    }
    assert found == {"part": ["vat"], "epic": ["vat", "part"]}


def test_work_that_nobody_takes_keeps_no_worker_waiting(story):
    story.do(update_task, task_id="vat", assignee="@lawyer")
    story.do(create_task, id="ship", title="Ship", deps=["vat"])

    def may_grow():
        return Offers(story.state, story.roster, story.now, None, None, None).may_grow()

    assert may_grow()
    story.later(minutes=1)
    assert not may_grow()


def test_looking_for_work_in_a_long_run_walks_it_once(monkeypatch):
    story = Story()
    chain = [{"id": f"a{n}", "task": "Do", "deps": [f"a{n - 1}"] * bool(n)} for n in range(500)]
    fan = [{"id": f"b{n}", "task": "Do", "deps": ["a499"], "assignee": "@other"} for n in range(500)]
    run_id = story.do(create_workflow_dag, name="long", nodes=chain + fan).id
    for node in chain:
        story.do(update_task, task_id=f"{run_id}.{node['id']}", status="completed")
    story.later(minutes=1)
    looked_up, look_up = [], Tasks.__getitem__
    monkeypatch.setattr(Tasks, "__getitem__", lambda tasks, key: looked_up.append(key) or look_up(tasks, key))
    assert not Offers(story.state, story.roster, story.now, None, None, None).may_grow()
    assert 500 <= len(looked_up) < 20 * 1000


def test_a_task_cannot_be_put_off_for_ever(story):
    assert '"blocked"' in story.refused(update_task, task_id="vat", not_before="never").message
    assert story.refused(create_task, title="Later", not_before="never").code == "invalid"
