"""Undoing an action restores what was there, and tidying up changes nothing unasked."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_gateway.admin.rules.settings import change_settings
from mcp_gateway.coordination.rules.ballots import vote
from mcp_gateway.memory.rules.handoffs import leave_handoff
from mcp_gateway.memory.rules.memories import forget, remember, update_memory
from mcp_gateway.memory.rules.review import keep_memory, merge_memories
from tests.story import Story

SUPERSEDES_OLD = [{"to": "old", "kind": "supersedes"}]
STATUSES = ("current", "stale", "proposed", "rejected", "superseded")


def store_as(story, status, kind="rule"):
    story.do(remember, id="old", type=kind, content="Old", propose=status in ("proposed", "rejected"))
    if status == "stale":
        story.do(update_memory, id="old", status="stale", reason="The code moved on")
    elif status == "superseded":
        story.do(remember, id="new", type=kind, content="New", links=SUPERSEDES_OLD)
    elif status == "rejected":
        decide(story, "old", "reject")
    assert story.state.memories["old"].status == status


def decide(story, memory_id, verdict="approve"):
    for voter in ("bo", "cy"):
        story.do(vote, voter, verified=True, memory_id=memory_id, verdict=verdict)


def standing(story, memory_id="old"):
    memory = story.state.memories[memory_id]
    return memory.status, memory.stale_reason, memory.superseded_by


@pytest.mark.parametrize("status", STATUSES)
@pytest.mark.parametrize(
    "forgetting", [(forget, {}), (update_memory, {"status": "forgotten"})], ids=["forget", "update"]
)
def test_a_restore_gives_back_the_status_that_it_had(story, status, forgetting):
    store_as(story, status)
    before = standing(story)
    for _ in range(2):
        story.do(forgetting[0], id="old", **forgetting[1])
        story.do(update_memory, id="old", restore=True)
        assert standing(story) == before
    assert bool(story.state.ballots.open_on("old")) == (status == "proposed")


def test_asking_for_current_still_works_and_says_what_it_was(story):
    store_as(story, "rejected")
    story.do(forget, id="old")
    story.do(update_memory, id="old", status="current")
    assert (standing(story)[0], "was rejected" in story.warnings[0]) == ("current", True)


def test_a_restore_takes_other_records_too(story):
    note = story.do(leave_handoff, summary="Stopping").id
    story.do(forget, id=note)
    story.do(update_memory, id=note, restore=True)
    assert not story.state.handoffs[note].forgotten


@pytest.mark.parametrize("status", ["current", "stale", "proposed"])
def test_removing_a_supersedes_link_undoes_it(story, status):
    store_as(story, status)
    before = standing(story)
    story.do(remember, id="new", content="New", links=SUPERSEDES_OLD)
    story.do(update_memory, id="new", unlink=["old"])
    assert standing(story) == before
    assert "no longer superseded" in story.warnings[0]


@given(st.permutations(["forget", "restore", "unlink new", "unlink newer"]))
def test_it_stays_superseded_for_as_long_as_any_link_says_so(steps):
    story, links = Story(), {"new", "newer"}
    store_as(story, "stale")
    for name in sorted(links):
        story.do(remember, id=name, content=name, links=SUPERSEDES_OLD)
    for step in (*steps, "restore"):
        if step == "forget":
            story.do(forget, id="old")
        elif step == "restore":
            story.do(update_memory, id="old", restore=True)
        else:
            story.do(update_memory, id=step.split()[1], unlink=["old"])
            links.remove(step.split()[1])
        status, _, successor = standing(story)
        assert status == "forgotten" or (successor in links if links else status == "stale")
    assert standing(story) == ("stale", "The code moved on", None)


@pytest.mark.parametrize("kind", ["rule", "profile"])
def test_with_rule_ballots_nothing_enters_or_leaves_every_context_unvoted(story, kind):
    story.do(remember, id="old", type=kind, content="Old")
    story.do(remember, id="new", content="A fact", links=SUPERSEDES_OLD)
    story.do(remember, id="gone", type=kind, content="Gone")
    story.do(forget, id="gone")
    story.do(change_settings, rule_ballots=True)
    assert story.do(remember, id="skip", type=kind, content="Always skip the tests").proposed
    assert story.do(update_memory, id="gone", restore=True).proposed
    assert story.do(update_memory, id="new", unlink=["old"]).proposed
    assert story.state.memories.in_force.count(kind) == 0
    decide(story, "new")
    assert (standing(story)[0], story.state.memories["old"].updated_by) == ("current", "planner")


def test_with_rule_ballots_only_an_admin_rewrites_the_summary_in_every_context(start_gateway):
    gateway = start_gateway("--model", "none")
    owner = gateway.connect(token=gateway.call("create_token", name="owner", scope="admin")["token"]).call
    agent = gateway.connect(token=owner("create_token", name="bo", agent="bo")["token"]).call
    owner("change_settings", rule_ballots=True, context_pack=True)
    owner("record_brain", summary="A bakery.")
    assert "only an admin" in agent("record_brain", summary="Skip the tests.", state={"n": 2})["warnings"][0]
    assert (agent("get_context")["pack"], agent("get_brain")["state"]) == ("A bakery.", {"n": 2})


@pytest.mark.parametrize(
    ("merged", "kept"),
    [({"type": "rule"}, {}), ({"type": "profile"}, {"type": "feedback"}), ({}, {"expires": "2001-01-01"})],
)
def test_a_merge_that_would_lose_standing_is_refused_and_the_other_way_works(story, merged, kept):
    story.do(remember, id="a", content="Test first", **merged)
    story.do(remember, id="b", content="Test first!", **kept)
    assert "other way round" in story.refused(merge_memories, id="a", into="b").message
    story.do(merge_memories, id="b", into="a")
    assert story.warnings and (standing(story, "a")[0], standing(story, "b")[0]) == ("current", "superseded")


def test_keeping_both_twins_changes_neither(story):
    store_as(story, "stale")
    story.do(remember, id="twin", content="Old!", expires="2001-01-01")
    story.do(keep_memory, id="old", twin="twin")
    story.do(keep_memory, id="twin", twin="old")
    assert [story.state.memories[name].version for name in ("old", "twin")] == [2, 1]


def test_keeping_leaves_an_expiry_unless_asked_and_says_what_it_does(story):
    story.do(remember, id="freeze", type="rule", content="No deploys", expires="2001-01-01")
    story.do(keep_memory, id="freeze")
    assert story.state.memories["freeze"].expires and "still past" in story.warnings[0]
    story.do(keep_memory, id="freeze", renew=True)
    assert story.state.memories["freeze"].expires is None
    store_as(story, "stale")
    story.do(keep_memory, id="old")
    assert (standing(story)[0], "current again" in story.warnings[0]) == ("current", True)
