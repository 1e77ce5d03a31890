"""Agents start, work, fall silent and end."""

from datetime import timedelta

import pytest

from eventlog.events.agents import AgentEnded, ConversationEnded
from mcp_gateway.agents.rules.lifecycle import end_agent, renew_leases, start_agent
from mcp_gateway.coordination.rules.ballots import vote
from mcp_gateway.coordination.rules.board import post_to_board
from mcp_gateway.coordination.rules.claims import claim_topic
from mcp_gateway.coordination.rules.messages import notify
from mcp_gateway.core.arguments import Command
from mcp_gateway.core.roster import Heard, Roster
from mcp_gateway.memory.rules.memories import remember
from mcp_gateway.work.rules.leases import claim_task
from mcp_gateway.work.rules.tasks import create_task, update_task


def start(story, *names, **fields):
    for name in names:
        story.do(start_agent, name, **{"conversation": "first"} | fields)


def renew(draft, command: Command):
    renew_leases(draft)


def held(story):
    return sorted(claim.topic_name for claim in story.state.claims.by_expiry.rising())


def test_an_end_lets_go_of_all_but_the_leases_with_a_term_of_their_own(story):
    start(story, "ana")
    for name, assignee in {"leased": None, "timed": None, "begun": None, "waiting": "ana"}.items():
        story.do(create_task, id=name, title=name, assignee=assignee)
    story.do(claim_topic, "ana", topic_name="src/")
    story.do(claim_topic, "ana", topic_name="deploy", ttl_seconds=600)
    story.do(claim_task, "ana", task_id="leased")
    story.do(claim_task, "ana", task_id="timed", ttl_seconds=600)
    story.do(update_task, "ana", task_id="begun", status="in_progress")
    story.do(post_to_board, "ana", kind="editing", files=["lib/a.py"])

    assert story.do(end_agent, "ana", conversation="first").ended

    assert held(story) == ["deploy"]
    assert {story.do(claim_task, "bo").id for _ in range(3)} == {"leased", "begun", "waiting"}
    assert story.state.tasks["timed"].worker == "ana"
    story.do(post_to_board, "bo", kind="editing", files=["lib/a.py", "src/a.py"])
    assert story.warnings == []
    assert story.do(end_agent, "ana").ended and story.events == []


def test_a_late_result_counts_until_another_has_taken_the_work(story):
    start(story, "ana")
    for name in ("kept", "taken"):
        story.do(create_task, id=name, title=name)
        story.do(claim_task, "ana", task_id=name)
    story.do(end_agent, "ana")
    story.do(claim_task, "bo", task_id="taken")
    assert story.do(update_task, "ana", task_id="kept", status="completed").status == "completed"
    assert story.refused(update_task, "ana", task_id="taken", status="completed").code == "conflict"


def test_only_the_last_conversation_ends_an_agent_and_a_resumed_one_is_itself(story):
    start(story, "ana", lasting=True)
    start(story, "ana", conversation="second", lasting=True)
    start(story, "ana", conversation="cleared", replaces="second", lasting=True)
    story.do(create_task, id="hers", title="Hers", assignee="ana")
    story.do(claim_topic, "ana", topic_name="deploy")
    assert not story.do(end_agent, "ana", conversation="second").ended
    assert not story.do(end_agent, "ana", conversation="first").ended
    assert (story.events, held(story)) == ([ConversationEnded("ana", "first")], ["deploy"])

    assert story.do(end_agent, "ana", conversation="cleared").ended
    story.do(notify, "bo", agent_id="ana", message="Are you there?")
    assert "ana ended at" in story.warnings[0]
    assert story.do(start_agent, "ana", conversation="first").resumed
    assert story.state.tasks["hers"].assignee == "ana"
    assert "let go of 'deploy'" in story.messages_to("ana")[0].message
    start(story, "ana")
    assert story.events == []


def test_a_subagent_is_no_rival_of_its_parent_has_no_vote_and_ends_with_it(story):
    start(story, "ana", "bo")
    start(story, "ana.1", "ana.2", parent="ana")
    story.do(claim_topic, "ana", topic_name="src/")
    story.do(post_to_board, "ana.1", kind="editing", files=["src/a.py"])
    assert story.warnings == []
    story.do(post_to_board, "ana.2", kind="editing", files=["src/a.py"])
    assert [warning.split()[0] for warning in story.warnings] == ["ana.1"]
    story.do(remember, "bo", id="rule", content="Test first", propose=True)
    assert story.state.ballots.open_on("rule").voters == ("ana", "bo")
    story.do(end_agent, "ana")
    assert [event.name for event in story.events if isinstance(event, AgentEnded)] == [
        "ana.1",
        "ana.2",
        "ana",
    ]
    assert story.refused(start_agent, "ana.3", conversation="x", parent="ana").code == "conflict"


def test_work_renews_a_lease_for_hours_with_few_events_and_idleness_does_not(story):
    start(story, "ana")
    story.do(create_task, id="ship", title="Ship")
    token = story.do(claim_topic, "ana", topic_name="src/").fencing_token
    story.do(claim_topic, "ana", topic_name="deploy", ttl_seconds=3600)
    story.do(claim_task, "ana")
    before = story.state.n
    for _ in range(36):
        story.later(minutes=5)
        story.do(renew, "ana")
    assert (held(story), story.state.claims["src/"].fencing_token) == (["src/"], token)
    assert story.state.tasks["ship"].worker == "ana" and story.state.n - before <= 14
    story.later(minutes=61)
    assert (held(story), story.state.tasks["ship"].status) == ([], "pending")


@pytest.mark.parametrize("voters", [(), ("ana", "bo", "cy", "di", "ed")])
def test_an_end_takes_a_voter_off_and_may_decide_the_ballot(story, voters):
    start(story, "ana", "bo", "cy", "di", "ed")
    story.do(remember, "ana", id="rule", content="Test first", propose=True, voters=voters)
    for name in ("ana", "bo"):
        story.do(vote, name, memory_id="rule", verdict="approve")
    story.do(end_agent, "bo")
    story.do(end_agent, "cy")
    assert story.state.ballots.open_on("rule").voters == ("ana", "bo", "di", "ed")
    story.do(end_agent, "di")
    memory = story.state.memories["rule"]
    assert (memory.status, memory.updated_by, story.messages_to("bo")) == ("current", "ana", [])


def test_a_named_voter_that_comes_back_can_still_vote(story):
    start(story, "ana", "bo")
    story.do(remember, "ana", id="rule", content="Test first", propose=True, voters=["ana", "bo"])
    story.do(end_agent, "bo")
    assert story.do(vote, "ana", memory_id="rule", verdict="approve").status == "open"
    start(story, "bo")
    assert story.do(vote, "bo", memory_id="rule", verdict="approve").status == "approved"


def test_silence_costs_a_vote_and_nothing_else_and_unannounced_names_keep_theirs(story):
    start(story, "ana", "bo", "asleep", "dozing")
    story.do(claim_topic, "asleep", topic_name="deploy")
    story.do(post_to_board, "scanner-agent", text="Scanned")
    began = story.now

    def after(minutes, *names):
        story.later(minutes=minutes)
        story.roster = Roster({name: Heard(story.now, False) for name in names}, began)

    after(11, "ana", "bo", "dozing")
    story.do(remember, "ana", id="rule", content="Test first", propose=True)
    assert story.state.ballots.open_on("rule").voters == ("ana", "bo", "dozing", "scanner-agent")
    after(11, "ana", "bo")
    assert story.do(vote, "ana", memory_id="rule", verdict="approve").waiting_for == ["bo", "scanner-agent"]
    assert (held(story), story.state.agents["asleep"].has_ended) == (["deploy"], False)

    story.roster = Roster({}, story.now - timedelta(minutes=1))  # A gateway that has just started.
    assert not story.roster.is_silent(story.state, story.state.agents["asleep"], story.now)


def test_a_role_is_a_recipient_and_an_assignee(story):
    story.do(notify, "boss", agent_id="@reviewer", message="Anyone?")
    assert "No other living agent" in story.warnings[0]
    start(story, "ana", "bo", role="@Reviewer")
    start(story, "cy")
    assert story.do(notify, "boss", agent_id="@REVIEWER", message="Look").recipients == ("ana", "bo")
    story.do(create_task, id="review", title="Review", assignee="@Reviewer")
    assert story.do(claim_task, "cy") is None
    assert story.do(claim_task, "ana").assignee == "ana"
    story.do(end_agent, "ana")
    assert story.do(claim_task, "cy") is None
    assert story.do(claim_task, "bo").id == "review"
    story.later(hours=2)
    assert story.state.tasks["review"].assignee == "@Reviewer"


@pytest.mark.parametrize(
    ("first", "second"),
    [("src/*.py", "src/types.py"), ("src/types.py", "src/*.py"), ("src/types.py", "src/")],
)
def test_a_pattern_or_folder_meets_a_claim_and_an_edit(story, first, second):
    story.do(claim_topic, "ana", topic_name=first)
    assert story.refused(claim_topic, "bo", topic_name=second).code == "held"
    story.do(post_to_board, "cy", kind="editing", files=[first])
    story.do(post_to_board, "bo", kind="editing", files=[second])
    assert [warning.split()[0] for warning in story.warnings] == ["ana", "cy"]
