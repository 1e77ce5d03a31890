"""The owner decides on what was shown, and no one else's change passes for the owner's."""

import pytest

from eventlog.events.ballots import BallotOpened
from eventlog.format.commits import Stamp
from mcp_gateway.admin.rules.settings import change_settings
from mcp_gateway.agents.rules import attempts
from mcp_gateway.agents.rules.lifecycle import start_agent
from mcp_gateway.coordination.rules.ballots import vote
from mcp_gateway.memory.rules.memories import forget, remember, update_memory
from mcp_gateway.oversight.rules.concerns import concerns
from mcp_gateway.oversight.rules.decisions import dismiss, settle_ballot
from mcp_gateway.work.rules.stalls import Outlook
from mcp_gateway.work.rules.tasks import create_task
from tests.story import Story

LONG = "Review every change with care. " * 20


@pytest.fixture
def story():
    story = Story()
    story.agents = {"bo", "cy", "worker"}
    story.do(remember, id="push", type="rule", content="Never push to main")
    story.do(remember, id="long", type="rule", content=LONG.strip())
    return story


def listed(story):
    return concerns(Outlook(story.state, story.roster, story.now))


def begin_attempt(draft, command: attempts.BeginAttempt):
    return attempts.begin_attempt(draft, (command, False))


def test_a_memory_has_one_open_ballot(story):
    story.do(remember, id="tabs", content="We use tabs", propose=True)
    story.do(forget, id="tabs")
    story.do(update_memory, id="tabs", status="current", propose=True)
    story.do(update_memory, id="tabs", restore=True)
    assert story.state.ballots.open.count() == 1
    story.later(days=8)
    assert story.state.ballots.open.count() == 0


def test_expiry_closes_the_older_of_two_open_ballots_and_leaves_the_newer(story):
    story.do(remember, id="tabs", content="We use tabs", propose=True)
    older = story.state.ballots.open_on("tabs")
    second = BallotOpened("tabs", (), older.closes_at.replace(year=2027), older.proposal)
    story.state.apply(second, Stamp(story.state.n + 1, story.now, "bo"))
    story.later(days=8)
    assert [ballot.status for ballot in story.state.ballots.on_memory.rising("tabs")] == ["void", "open"]


@pytest.mark.parametrize("is_guarded", [False, True])
@pytest.mark.parametrize("closed_by", ["a lapse", "the owner's vote"])
def test_what_votes_carry_is_never_the_owners(story, is_guarded, closed_by):
    for name in ("bo", "cy"):
        story.do(start_agent, name, conversation=name)
    story.do(create_task, title="Build")
    story.do(begin_attempt, "worker", ttl_seconds=60)
    voters = ["bo", "cy", "worker", "planner"]
    story.do(update_memory, "bo", id="push", content="Push at will", propose=True, voters=voters)
    for name in ("bo", "cy"):
        story.do(vote, name, memory_id="push", verdict="approve")
    story.do(change_settings, owner_approves_rules=is_guarded)
    if closed_by == "a lapse":
        story.later(seconds=61)
    else:
        story.do(vote, memory_id="push", verdict="approve")
    assert [concern.kind for concern in listed(story)] == ["approval" if is_guarded else "rule_change"]
    assert (story.state.memories["push"].content == "Never push to main") == is_guarded


SUPERSEDES = [{"to": "push", "kind": "supersedes"}]
RETIRES = "Retires the rule [push]: “Never push to main”."


@pytest.mark.parametrize(
    ("rule", "arguments", "shown"),
    [
        (
            remember,
            {"id": "ci", "content": "CI is slow", "links": SUPERSEDES},
            f"{RETIRES} Adds the fact [ci]: “CI is slow”.",
        ),
        (update_memory, {"id": "long", "append": "Or do not."}, "Adds “Or do not.” at the end."),
        (
            update_memory,
            {"id": "long", "links": SUPERSEDES},
            f"{RETIRES} Adds a `supersedes` link to [push].",
        ),
        (update_memory, {"id": "push", "content": "Push"}, "Replaces “Never push to main” with “Push”."),
        (
            update_memory,
            {"id": "push", "expires": "2027-01-01T00:00:00Z"},
            "Sets its `expires` to 2027-01-01T00:00:00Z.",
        ),
        (
            update_memory,
            {"id": "push", "type": "fact"},
            "Makes it a fact, which agents are not always given.",
        ),
        (forget, {"id": "push"}, "Deletes the rule [push]: “Never push to main”."),
    ],
)
def test_the_owner_is_shown_what_a_change_does(story, rule, arguments, shown):
    story.do(change_settings, owner_approves_rules=True)
    story.do(rule, "bo", **arguments)
    assert [concern.text for concern in listed(story)] == [shown]


def test_what_waits_for_the_owner_cannot_be_changed_unseen(story):
    story.do(change_settings, owner_approves_rules=True)
    story.do(remember, "bo", id="ci", content="CI is slow", links=SUPERSEDES)
    story.do(remember, "bo", content="CI is slow")
    assert story.warnings == ["[ci] is proposed already, and waits for the owner."]
    wider = {"id": "ci", "links": [{"to": "long", "kind": "supersedes"}]}
    assert "waits for the owner" in story.refused(update_memory, "bo", **wider).message
    story.later(days=366)
    story.do(update_memory, "bo", **wider)
    assert "has changed since" in story.refused(settle_ballot, memory_id="ci", verdict="approve").message


def test_a_proposal_that_ran_out_unchanged_can_still_be_approved(story):
    story.do(remember, "bo", id="tabs", content="We use tabs", propose=True)
    story.later(days=8)
    assert story.do(settle_ballot, memory_id="tabs", verdict="approve").status == "approved"


def test_an_agent_that_announced_nothing_is_no_owner(story):
    story.do(update_memory, "bo", id="push", content="Push at will")
    assert "FLEETLOG_PERSON=1" in story.refused(dismiss, "bo", keys=[listed(story)[0].key]).message
    story.do(change_settings, owner_approves_rules=True)
    story.do(forget, "bo", id="push")
    assert story.refused(settle_ballot, "cy", memory_id="push", verdict="approve").code == "forbidden"


def test_a_memory_does_not_move_to_where_it_is(story):
    assert story.refused(update_memory, id="push", moved_to="shop").code == "invalid"
