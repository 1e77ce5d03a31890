"""What needs a person is listed for as long as it does, and healthy work lists nothing."""

from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_gateway.agents.rules.attempts import BeginAttempt, begin_attempt, end_attempt
from mcp_gateway.agents.rules.lifecycle import end_agent, note_return, start_agent
from mcp_gateway.coordination.rules.claims import claim_topic
from mcp_gateway.coordination.rules.messages import notify
from mcp_gateway.core.arguments import Command
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.roster import Heard, Roster
from mcp_gateway.memory.rules.memories import remember
from mcp_gateway.oversight.rules.concerns import concerns
from mcp_gateway.oversight.rules.decisions import dismiss
from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.stalls import Outlook
from mcp_gateway.work.rules.tasks import create_task, update_task
from mcp_gateway.work.rules.workflows import create_workflow_dag
from tests.story import NOON, Story

PLAN = [
    {"id": "api", "task": "The API"},
    {"id": "docs", "task": "The docs"},
    {"id": "ship", "task": "Ship", "deps": ["api", "docs"]},
]


def begin(draft: Draft, command: BeginAttempt):
    return begin_attempt(draft, (command, False))


def come_back(draft: Draft, command: Command):
    note_return(draft)


class Fleet(Story):
    def __init__(self):
        super().__init__()
        self.heard = {}
        self.roster = Roster(self.heard, NOON)

    def concerns(self):
        return concerns(Outlook(self.state, self.roster, self.now))

    def said(self):
        return [concern.summary for concern in self.concerns()]

    def plan(self, nodes=PLAN, name="release"):
        self.run_id = self.do(create_workflow_dag, name=name, nodes=nodes).id

    def set(self, node, status, by="bo", **more):
        self.do(update_task, by, task_id=f"{self.run_id}.{node}", status=status, **more)

    def start(self, name, **more):
        self.do(start_agent, name, conversation="1", **more)
        self.heard[name] = Heard(self.now, True)

    def keep_at_it(self, name, **span):
        self.later(**span)
        self.heard[name] = Heard(self.now, True)

    def only(self):
        [concern] = self.concerns()
        return concern


@pytest.fixture
def fleet():
    return Fleet()


def test_a_failed_node_counts_at_once_until_it_is_retried(fleet):
    fleet.plan()
    for name in ("bo", "cy"):
        fleet.do(claim_task, name)
    fleet.set("api", "failed", comment="The schema is wrong")
    [failure] = fleet.concerns()
    assert (failure.summary, failure.text) == ("Run 1 of release failed at api.", "The schema is wrong")

    fleet.set("docs", "completed", "cy")
    assert [concern.key for concern in fleet.concerns()] == [failure.key]
    fleet.set("api", "pending", "owner", takeover=True)
    assert fleet.said() == []


def test_a_dismissed_failure_stays_away_and_the_next_one_comes(fleet):
    fleet.plan(PLAN[:1])
    fleet.set("api", "failed")
    fleet.do(dismiss, "owner", keys=[fleet.concerns()[0].key])
    assert fleet.said() == []
    fleet.plan([])
    fleet.set("api", "failed")
    assert fleet.said() == ["Run 2 of release failed at api."]
    fleet.plan([])
    assert fleet.said() == []


def test_a_node_with_retries_left_has_not_failed(fleet):
    fleet.plan([{"id": "api", "task": "The API", "retries": 1}])
    fleet.set("api", "failed")
    assert fleet.said() == []


def test_a_run_is_stuck_when_its_nodes_are_blocked_or_with_the_dead(fleet):
    fleet.plan()
    fleet.start("bo")
    fleet.do(claim_task, "bo", ttl_seconds=86400)
    fleet.set("docs", "blocked", "cy")
    assert [concern.kind for concern in fleet.concerns()] == ["blocked_task"]
    fleet.do(end_agent, "bo")
    assert fleet.said() == ["Run 1 of release is stuck: api is with bo, who has ended; docs is blocked."]


def test_ready_nodes_that_no_one_takes_are_stuck_within_a_minute(fleet):
    fleet.plan()
    fleet.start("bo")
    fleet.do(claim_task, "bo")
    fleet.do(end_agent, "bo")
    fleet.later(seconds=39)
    assert fleet.said() == []
    fleet.later(seconds=1)
    assert fleet.said() == ["Run 1 of release is stuck: no agent takes api, docs."]


def test_a_run_that_queues_behind_another_is_healthy_unless_it_is_for_someone_else(fleet):
    fleet.plan(name="first")
    fleet.do(claim_task, "bo", ttl_seconds=86400)
    fleet.plan(name="second")
    fleet.plan([{"id": "look", "task": "Look", "assignee": "@reviewer"}], name="review")
    fleet.later(hours=3)
    assert fleet.said() == ["Run 1 of review is stuck: no agent takes look (for @reviewer)."]


def test_an_agent_that_is_busy_gets_ten_minutes_to_take_the_next_node(fleet):
    fleet.plan()
    fleet.start("bo")
    for minutes, count in ((9, 0), (1, 1)):
        fleet.later(minutes=minutes)
        fleet.heard["bo"] = Heard(fleet.now, True)
        assert len(fleet.said()) == count


def test_a_run_that_waits_for_its_day_is_healthy_until_then(fleet):
    fleet.plan([{"id": "check", "task": "Check again", "not_before": "7d"}])
    for span, count in ((timedelta(days=6), 0), (timedelta(days=1), 0), (timedelta(minutes=1), 1)):
        fleet.later(seconds=span.total_seconds())
        assert len(fleet.said()) == count


@given(st.lists(st.sets(st.integers(0, 5)), min_size=1, max_size=6), st.integers(1, 3), st.integers(1, 7200))
def test_a_run_that_workers_keep_at_is_never_a_concern(deps, workers, seconds):
    fleet = Fleet()
    fleet.plan(
        [{"id": str(n), "task": "Do", "deps": [str(d) for d in some if d < n]} for n, some in enumerate(deps)]
    )
    names = [f"worker-{n}" for n in range(workers)]
    while held := {name: task for name in names if (task := fleet.do(claim_task, name, ttl_seconds=86400))}:
        fleet.later(seconds=seconds)
        for name, task in held.items():
            assert fleet.said() == []
            fleet.do(update_task, name, task_id=task.id, status="completed")
        assert fleet.said() == []
    assert fleet.state.tasks.by_urgency.count("completed") == len(deps)


def test_an_agent_that_sits_on_a_claim_is_named_once_it_has_idled_for_ten_minutes(fleet):
    fleet.start("bo")
    fleet.do(claim_topic, "bo", topic_name="src/")
    fleet.later(minutes=30)
    stopped = fleet.now
    for minutes, said in ((10, []), (2, ["bo has been idle for 12 minutes, and holds src/."])):
        fleet.later(minutes=minutes)
        fleet.heard["bo"] = Heard(fleet.now, False, stopped)
        assert fleet.said() == said


def test_a_script_is_trusted_for_the_term_that_it_chose(fleet):
    fleet.do(claim_topic, "backup", topic_name="disk", ttl_seconds=7200)
    fleet.do(claim_topic, "scanner", topic_name="feed")
    fleet.later(minutes=31)
    assert fleet.said() == ["scanner has not been seen for 31 minutes, and holds feed."]


def test_a_node_that_waits_for_its_busy_worker_is_healthy(fleet):
    fleet.plan([node | {"assignee": "builder"} for node in PLAN])
    fleet.do(begin, "builder-1", worker="builder", ttl_seconds=86400)
    fleet.plan([{"id": "next", "task": "Next", "assignee": "builder"}], name="other")
    fleet.keep_at_it("builder-1", hours=1)
    assert fleet.said() == []


def test_a_worker_that_keeps_to_one_workflow_serves_no_other(fleet):
    fleet.plan(name="a")
    fleet.plan(PLAN[:1], name="b")
    fleet.do(begin, "work-1", workflow="a")
    fleet.keep_at_it("work-1", seconds=40)
    assert fleet.said() == ["Run 1 of b is stuck: no agent takes api."]
    assert fleet.only().advice == "fleetlog work --workflow b -- COMMAND"


@pytest.mark.parametrize("deps", [["api"], []])
def test_a_node_may_wait_for_the_command_of_an_agent_that_has_completed_its_own(fleet, deps):
    fleet.plan([PLAN[0], {"id": "ship", "task": "Ship", "deps": deps}])
    begun = fleet.do(begin, "work-1")
    fleet.set("api", "completed", "work-1")
    fleet.keep_at_it("work-1", hours=1)
    assert fleet.said() == []
    fleet.do(
        end_attempt, "work-1", task_id=begun.task_id, fencing_token=begun.fencing_token, outcome="completed"
    )
    assert fleet.said() == []


@pytest.mark.parametrize(("status", "advice"), [("in_progress", "--takeover"), ("completed", "--end work-1")])
def test_a_dead_host_is_noticed_within_a_minute_of_listening(fleet, status, advice):
    fleet.plan([PLAN[0], {"id": "ship", "task": "Ship", "deps": ["api"]}])
    fleet.do(begin, "work-1")
    fleet.set("api", status, "work-1")
    fleet.keep_at_it("work-1", seconds=2)
    fleet.later(seconds=39)
    assert fleet.said() == []
    fleet.later(seconds=1)
    stuck = fleet.only()
    assert stuck.summary.endswith("api is with work-1, who has been silent for 40 seconds.")
    assert stuck.advice.endswith(advice)
    assert fleet.roster.activity(fleet.state.agents["work-1"], fleet.now) != "working"

    fleet.roster = Roster({}, fleet.now)  # A restart.
    fleet.later(seconds=39)
    assert fleet.said() == []
    fleet.later(seconds=1)
    assert fleet.only().key == stuck.key


def test_a_run_that_an_agent_cut_short_is_listed_and_one_that_the_owner_did_is_not(fleet):
    fleet.plan(name="ours")
    for node in ("api", "docs"):
        fleet.set(node, "cancelled", "owner")
    fleet.plan()
    fleet.set("api", "cancelled", comment="Not needed")
    assert fleet.said() == ["Run 1 of release cannot complete: bo cancelled api."]
    fleet.do(dismiss, "owner", keys=[fleet.only().key])
    assert fleet.said() == []


@pytest.mark.parametrize(("status", "fate"), [("cancelled", "was cancelled"), ("failed", "failed")])
def test_a_task_that_waits_in_vain_is_listed_however_long_ago_its_dep_ended(fleet, status, fate):
    fleet.do(create_task, id="a", title="a")
    fleet.do(create_task, id="b", title="b", deps=["a"])
    fleet.do(update_task, task_id="a", status=status)
    assert len(fleet.said()) == 1
    fleet.later(days=30)
    assert fleet.said() == [f"[b] cannot begin, since [a] {fate}."]
    fleet.do(dismiss, "owner", keys=[fleet.only().key])
    assert fleet.said() == []


@pytest.mark.parametrize("is_node", [False, True])
def test_a_holders_stall_keeps_its_key_until_it_comes_again_or_worsens(fleet, is_node):
    if is_node:
        fleet.plan(PLAN[:1])
    else:
        fleet.do(create_task, title="Alone")
    fleet.start("bo")
    fleet.do(claim_task, "bo", ttl_seconds=86400)
    fleet.later(minutes=11)
    keys = [fleet.only().key]
    fleet.roster = Roster({}, fleet.now)  # Another gateway, which has heard nothing.
    fleet.later(minutes=11)
    assert fleet.only().key == keys[0]

    assert fleet.roster.has_paused(fleet.state.agents["bo"], fleet.now)
    fleet.do(come_back, "bo")
    fleet.later(minutes=11)
    keys.append(fleet.only().key)
    fleet.do(end_agent, "bo")
    assert len({*keys, fleet.only().key}) == 3


def test_a_run_that_is_left_again_after_a_worker_came_by_has_a_new_key(fleet):
    fleet.plan([{"id": "look", "task": "Look", "assignee": "@reviewer"}])
    fleet.later(minutes=1)
    first = fleet.only()
    assert first.advice == "fleetlog work --workflow release --role reviewer -- COMMAND"
    fleet.do(create_task, id="urgent", title="Urgent", priority=0)
    begun = fleet.do(begin, "work-1", role="reviewer")
    assert fleet.said() == []
    fleet.do(end_attempt, "work-1", task_id="urgent", fencing_token=begun.fencing_token, outcome="completed")
    fleet.later(minutes=1)
    assert fleet.only().key != first.key


def test_a_stuck_run_says_why_its_node_is_blocked(fleet):
    fleet.plan(PLAN[:1])
    fleet.set("api", "blocked", comment="Needs a login")
    stuck = fleet.only()
    assert (stuck.text, stuck.advice) == ("Needs a login", f"fleetlog tasks show {fleet.run_id}.api")


def test_the_advice_takes_a_task_from_the_idle_agent_that_it_is_assigned_to(fleet):
    fleet.start("bo")
    fleet.do(create_task, id="a", title="a", assignee="bo")
    fleet.do(claim_task, "bo")
    fleet.later(minutes=11)
    assert fleet.only().advice == "fleetlog tasks update a --status pending --takeover --assignee ''"


def test_untaken_tasks_are_one_concern_and_a_dismissed_backlog_may_grow(fleet):
    for name in "ab":
        fleet.do(create_task, id=name, title=name)
    fleet.later(minutes=10)
    assert fleet.said() == ["No agent takes 2 ready tasks: [a], [b]."]
    fleet.do(dismiss, "owner", keys=[fleet.concerns()[0].key])
    fleet.do(create_task, id="c", title="c")
    fleet.later(hours=1)
    assert fleet.said() == []


@pytest.mark.parametrize("recipient", ["owner", "@owner", "Owner"])
def test_a_question_waits_until_it_is_answered(fleet, recipient):
    asked = fleet.do(notify, "bo", agent_id=recipient, message="Which database?").id
    assert fleet.warnings == []
    fleet.do(notify, "owner", agent_id="bo", message="Good morning")
    assert [(concern.agent, concern.text) for concern in fleet.concerns()] == [("bo", "Which database?")]
    assert (
        fleet.refused(notify, "owner", agent_id="cy", message="Staging", reply_to=asked).code == "not_found"
    )
    fleet.do(notify, "owner", agent_id="bo", message="Staging", reply_to=asked)
    assert fleet.said() == []


def test_a_ballot_needs_a_person_when_it_cannot_pass_or_drags_on(fleet):
    fleet.do(remember, "bo", id="alone", content="Tabs", propose=True)
    fleet.do(remember, "bo", id="slow", content="Spaces", propose=True, voters=["bo", "cy"])
    assert fleet.said() == ["bo proposes the fact [alone]. Too few agents are there to approve it."]
    fleet.later(hours=25)
    assert fleet.said()[1] == "bo proposes the fact [slow]. It still waits for bo, cy."
