"""A change is its author's, and the past is told in its own words."""

from functools import partial

import pytest
from msgspec.structs import replace

from eventlog.format.commits import decode_event, encode_event
from mcp_gateway.admin.rules.settings import change_settings
from mcp_gateway.audit.sql_examples import EXAMPLES
from mcp_gateway.coordination.rules.ballots import vote
from mcp_gateway.memory.rules.memories import remember, update_memory
from projections.folds.credit import credited
from projections.folds.state import State
from tests.harness import refusal, run_fleetlog

VOTERS = ["bo", "cy"]


@pytest.fixture
def approved(call):
    """ana proposes a new text and title for a rule, and cy's vote approves it."""
    call("remember", id="seal", type="rule", title="Weekly", content="Check weekly.", agent_id="owner")
    call(
        "update_memory",
        id="seal",
        title="Daily",
        content="Check daily.",
        propose=True,
        voters=VOTERS,
        agent_id="ana",
    )
    for voter in VOTERS:
        call("vote", memory_id="seal", verdict="approve", agent_id=voter)
    return {event["type"]: event for event in call("get_history")["events"]}


def test_every_view_credits_the_proposer_and_names_the_ballot(approved, call, gateway, workspace):
    ballot_n = approved["ballot_opened"]["n"]
    for memory in (call("get_memory", id="seal")["memory"], call("get_state_at", at="now")["rules"][0]):
        assert (memory["updated_by"], memory["ballot_n"]) == ("ana", ballot_n)
    assert call("get_delta", since="1h")["changes"][0]["by"] == "ana"
    assert call("query_sql", sql=EXAMPLES["Who changed the rules in the last 30 days"])["rows"][0][1] == "ana"
    assert [event["type"] for event in call("get_history", by="ana")["events"]] == [
        "ballot_opened",
        "memory_updated",
    ]
    fleetlog = partial(run_fleetlog, env={"FLEETLOG_URL": gateway.url, "FLEETLOG_WORKSPACE": workspace})
    assert f"ana edited it, approved by ballot {ballot_n} (" in fleetlog("why", "seal").stdout
    before, after = (
        fleetlog("replay", "--event", approved["memory_updated"]["n"] + step).stdout for step in (-1, 0)
    )
    assert "version 1, by owner" in before
    assert f"version 2, by ana, approved by ballot {ballot_n}" in after


def test_one_event_back_from_a_ballots_change_is_the_old_text(approved, call):
    n = approved["memory_updated"]["n"]
    before, after, closed = (call("get_state_at", n=n + step) for step in (-1, 0, 1))
    assert before["at"] == after["at"]
    assert [state["rules"][0]["content"] for state in (before, after)] == ["Check weekly.", "Check daily."]
    assert [len(state["ballots"]) for state in (before, closed)] == [1, 0]
    assert call("get_state_at", n=0)["rules"] == []
    assert refusal(call, "get_state_at", n=10**6)["code"] == "not_found"
    assert (
        refusal(call, "get_state_at", n=1, at="now")["code"]
        == refusal(call, "get_state_at")["code"]
        == "invalid"
    )


def test_the_timeline_gives_each_event_the_title_of_its_moment(approved, call):
    call("create_task", id="seal", title="Buy a seal")  # A task may share a memory's id.
    [node] = call("create_workflow_dag", name="oven", nodes=[{"id": "a", "task": "Heat"}])["nodes"]
    for task_id in ("seal", node["task_id"]):
        call("claim_task", task_id=task_id, agent_id="bo")
        call("update_task", task_id=task_id, title="Renamed")
    call("update_memory", id="seal", title="Hourly")
    titles = [(event["type"], event["title"]) for event in call("get_timeline")["events"] if "title" in event]
    assert titles[::-1] == [
        *[(kind, "Weekly") for kind in ("memory_stored", "ballot_opened", "vote_cast", "vote_cast")],
        *[("memory_updated", "Daily"), ("ballot_closed", "Daily")],
        *[("task_created", "Buy a seal"), ("task_leased", "Buy a seal"), ("task_updated", "Renamed")],
        *[("task_leased", "Heat"), ("task_updated", "Renamed"), ("memory_updated", "Hourly")],
    ]


def supersede(story):
    story.do(remember, "owner", id="old", content="Old")
    story.do(
        remember,
        "ana",
        id="new",
        content="New",
        links=[{"to": "old", "kind": "supersedes"}],
        propose=True,
        voters=VOTERS,
    )


def let_the_first_ballot_run_out(story):
    supersede(story)
    story.later(days=8)


def guard_rules_midway(story):
    story.do(remember, "owner", id="new", type="rule", content="Old")
    story.do(update_memory, "ana", id="new", content="New", propose=True, voters=VOTERS)
    story.do(change_settings, "owner", rule_ballots=True)


@pytest.mark.parametrize(
    ("begin", "verdict", "authors"),
    [
        (supersede, "approve", {"old": "ana", "new": "ana"}),
        (supersede, "reject", {"old": "owner", "new": "fleetlog"}),
        (let_the_first_ballot_run_out, "approve", {"old": "ana", "new": "ana"}),
        (guard_rules_midway, "approve", {"new": "ana"}),
    ],
)
def test_new_and_older_logs_give_the_same_authors(story, begin, verdict, authors):
    begin(story)
    last_seen = story.state.agents["ana"].last_seen_at
    story.later(minutes=1)
    for voter in VOTERS:
        story.do(vote, voter, verified=True, memory_id="new", verdict=verdict)

    replayed = State("shop")
    for event, stamp in story.log:
        older = replace(stamp, by="cy", verified=True, ballot_n=None) if stamp.ballot_n else stamp
        entry = credited(replayed, decode_event(encode_event(event, older)))
        assert entry.stamp == stamp
        replayed.apply_entry(entry)
    assert {memory.id: memory.updated_by for memory in replayed.memories.values()} == authors
    assert story.state.agents["ana"].last_seen_at == last_seen
