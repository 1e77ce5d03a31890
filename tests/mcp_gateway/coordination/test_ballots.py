import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_gateway.admin.rules.settings import change_settings
from mcp_gateway.coordination.rules.ballots import vote
from mcp_gateway.memory.rules.handoffs import leave_handoff
from mcp_gateway.memory.rules.memories import forget, remember, update_memory
from tests.story import Story

FIVE = ["a", "b", "c", "d", "e"]


def among(story, agents, *, verified=False):
    for agent in agents:
        story.do(leave_handoff, agent, verified=verified, summary="Here")
    return story


def cast(story, verdicts, **options):
    """Takes votes such as "a+ b- c0", and returns the last tally."""
    words = {"+": "approve", "-": "reject", "0": "abstain"}
    return [
        story.do(vote, agent, memory_id="m", verdict=words[sign], **options)
        for agent, sign in verdicts.split()
    ][-1]


@pytest.mark.parametrize(
    ("voters", "verdicts", "status"),
    [
        (5, "a+ b+ c-", "open"),
        (5, "a+ b+ c- d+", "approved"),
        (5, "a- b-", "open"),
        (5, "a- b- c-", "rejected"),
        (5, "a0 b0 c+ d+", "approved"),
        (5, "a- a+ b+ c+", "approved"),
        (4, "a+ b+ c- d-", "rejected"),
        (2, "a-", "open"),
        (2, "a+ b0", "rejected"),
        (1, "a+", "open"),
        (1, "a+ b+", "approved"),
    ],
)
def test_approval_takes_more_than_half_and_at_least_two(story, voters, verdicts, status):
    among(story, FIVE[:voters]).do(remember, "a", content="Ship on Mondays", id="m", propose=True)
    assert cast(story, verdicts).status == status
    assert (
        story.state.memories["m"].status
        == {"open": "proposed", "approved": "current", "rejected": "rejected"}[status]
    )


@given(st.lists(st.tuples(st.sampled_from(FIVE), st.sampled_from("+-0")), min_size=1, max_size=12))
def test_a_closed_ballot_never_changes_and_its_voters_are_told_once(votes):
    story = among(Story(), FIVE)
    story.do(remember, "a", content="Ship on Mondays", id="m", propose=True)
    tallies = [cast(story, agent + sign) for agent, sign in votes]
    closed = [tally for tally in tallies if tally.status != "open"]
    assert all(tally == closed[0] for tally in closed)
    assert all(
        (tally.status == "approved") == (tally.approve >= 2 and 2 * tally.approve > 5 - tally.abstain)
        for tally in tallies
    )
    assert [len(story.messages_to(agent)) for agent in FIVE] == [bool(closed)] * 5


def test_the_current_text_stays_in_force_until_approval(story):
    among(story, "ab").do(remember, "a", content="Ship on Mondays", id="m")
    assert story.do(update_memory, "a", id="m", content="Ship on Tuesdays", propose=True).version == 1
    cast(story, "a+")
    assert story.state.memories["m"].content == "Ship on Mondays"
    cast(story, "b+")
    assert story.state.memories["m"].content == "Ship on Tuesdays"


@pytest.mark.parametrize("propose", [True, False])
def test_rejection_never_retires_a_current_memory(story, propose):
    among(story, "ab").do(remember, "a", content="Ship on Mondays", id="m")
    if propose:
        story.do(update_memory, "a", id="m", content="Never ship", propose=True)
    assert cast(story, "a- b-").status == "rejected"
    assert (story.state.memories["m"].status, story.state.memories["m"].version) == ("current", 1)


def test_an_edit_voids_the_ballot_and_a_late_vote_ratifies_nothing(story):
    among(story, "abc").do(remember, "a", content="Ship on Mondays", id="m")
    story.do(update_memory, "a", id="m", content="Ship on Tuesdays", propose=True)
    story.do(update_memory, "b", id="m", append="Mornings only")
    assert cast(story, "c+").status == "void"
    assert story.events == []


def test_a_ballot_is_void_after_seven_days_and_absent_agents_stop_counting(story):
    among(story, FIVE).do(remember, "a", content="Ship on Mondays", id="m", propose=True)
    story.later(days=7, seconds=1)
    assert "void" in story.messages_to("e")[0].message
    assert cast(story, "a+ b+").status == "approved"


def test_named_voters_shut_others_out(story):
    among(story, FIVE).do(remember, "a", content="Ship on Mondays", id="m", propose=True)
    assert cast(story, "a+", voters=["a", "b"]).waiting_for == ["b"]
    assert story.refused(vote, "c", memory_id="m", verdict="yes").code == "forbidden"
    assert cast(story, "b+").status == "approved"


def test_voting_needs_a_name(story):
    story.do(remember, content="Ship on Mondays", id="m")
    assert "agent_id" in story.refused(vote, "anonymous", memory_id="m", verdict="yes").message


@pytest.fixture
def guarded(story):
    among(story, "abc", verified=True)
    story.do(remember, "anonymous", content="Never push to main", id="m", type="rule")
    story.do(remember, "anonymous", content="Push anywhere", id="note")
    story.do(change_settings, "anonymous", rule_ballots=True)
    return story


@pytest.mark.parametrize(
    ("rule", "arguments"),
    [
        (update_memory, {"id": "m", "content": "Push to main"}),
        (update_memory, {"id": "m", "type": "fact"}),
        (update_memory, {"id": "m", "status": "superseded"}),
        (update_memory, {"id": "note", "type": "rule"}),
        (update_memory, {"id": "note", "links": [{"to": "m", "kind": "supersedes"}]}),
        (remember, {"content": "Push to main", "type": "rule"}),
        (remember, {"content": "Push to main", "links": [{"to": "m", "kind": "supersedes"}]}),
        (forget, {"id": "m"}),
    ],
)
def test_one_agent_cannot_change_a_guarded_rule_by_any_route(guarded, rule, arguments):
    def rules():
        return [memory.content for memory in guarded.state.memories.in_force.rising("rule")]

    changed = guarded.do(rule, "a", verified=True, **arguments).id
    tally = guarded.do(vote, "a", verified=True, memory_id=changed, verdict="yes", voters=["a", "a2"])
    assert (tally.status, tally.waiting_for) == ("open", ["b", "c"])
    assert guarded.refused(vote, "a2", memory_id=changed, verdict="yes").code == "forbidden"
    assert rules() == ["Never push to main"]
    guarded.do(vote, "b", verified=True, memory_id=changed, verdict="yes")
    assert rules() != ["Never push to main"]


def test_a_ballot_from_before_the_guard_starts_again_under_it(story):
    story.do(remember, "a", content="Push to main", id="m", type="rule", propose=True, voters=["a", "b"])
    cast(story, "a+")
    story.do(change_settings, rule_ballots=True)
    assert story.refused(vote, "b", memory_id="m", verdict="yes").code == "forbidden"
    assert cast(story, "b+", verified=True).approve == 1


def test_one_named_voter_could_never_approve_and_is_refused(story):
    assert story.refused(remember, content="Ship", propose=True, voters=["a"]).code == "invalid"
