from concurrent.futures import ThreadPoolExecutor

import pytest

from eventlog.events.memories import Link
from mcp_gateway.memory.rules.memories import forget, remember, update_memory
from tests.harness import refusal


def recalled(call, query, **filters):
    return [found["id"] for found in call("brain_recall", query=query, **filters)["results"]]


def test_one_text_from_two_agents_at_once_is_one_memory(call):
    with ThreadPoolExecutor() as pool:
        results = list(
            pool.map(lambda agent: call("remember", content="Builds run on arm64", agent_id=agent), "abcd")
        )
    assert sorted(result["created"] for result in results) == [False, False, False, True]
    assert recalled(call, "arm64") == list({result["id"] for result in results})


def test_near_twins_that_say_the_opposite_are_all_kept(call):
    texts = [
        "The team likes monorepos",
        "The team loathes monorepos",
        "Always lint before tagging",
        "Always test before tagging",
    ]
    stored = [call("remember", content=text) for text in texts]
    twins = call("remember", content="The team likes monorepos a lot")["similar"]
    assert twins[0]["id"] == stored[0]["id"]
    assert all(memory["id"] in recalled(call, text) for memory, text in zip(stored, texts, strict=True))


def test_a_forgotten_text_can_be_remembered_again(call):
    call("forget", id=call("remember", content="Staging resets on Sundays")["id"])
    assert recalled(call, "staging") == []
    again = call("remember", content="Staging resets on Sundays")
    assert again["created"]
    assert recalled(call, "staging") == [again["id"]]


def test_forgetting_hides_from_all_but_history_and_can_be_undone(call):
    call("remember", content="Staging resets on Sundays", id="m")
    call("forget", id="m", reason="No longer so")
    assert refusal(call, "get_memory", id="m")["code"] == "not_found"
    assert (
        call("get_context")["memories"]
        == call("find_similar", content="Staging resets on Sundays")["results"]
        == []
    )
    assert call("get_history", id="m")["events"][-1]["data"]["reason"] == "No longer so"
    assert call("update_memory", id="m", status="current")["version"] == 3
    assert call("find_similar", content="Staging is reset on Sundays")["results"][0]["id"] == "m"


def test_a_handoff_and_an_observation_can_be_forgotten_too(call):
    ids = [
        call("leave_handoff", summary="Tuned the kiln")["id"],
        call("log_observation", content="The kiln is hot")["id"],
    ]
    for record_id in ids:
        call("forget", id=record_id)
    assert (
        recalled(call, "kiln")
        == call("get_context")["handoffs"]
        == call("get_observations")["observations"]
        == []
    )
    call("update_memory", id=ids[0], status="current")
    assert recalled(call, "kiln") == ids[:1]


def test_two_agents_appends_both_survive(call):
    call("remember", content="Checklist", id="m")
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda line: call("update_memory", id="m", append=f"line {line}"), range(8)))
    assert sorted(call("get_memory", id="m")["memory"]["content"].splitlines()) == [
        "Checklist",
        *(f"line {n}" for n in range(8)),
    ]


def test_earlier_versions_open_by_number_or_time(call):
    call("remember", content="Port 80", id="m")
    first = call("get_memory", id="m")["memory"]
    call("claim_topic", topic_name="a pause", agent_id="a")
    call("update_memory", id="m", content="Port 443")
    assert (
        call("get_memory", id="m", version=1)["memory"]
        == call("get_memory", id="m", as_of=first["updated_at"])["memory"]
        == first
    )
    assert "1 to 2" in refusal(call, "get_memory", id="m", version=3)["message"]
    assert refusal(call, "get_memory", id="m", as_of="2001-01-01")["code"] == "not_found"


def test_a_hub_with_large_neighbors_gives_a_bounded_reply(start_gateway):
    gateway = start_gateway("--model", "none")
    spokes = [gateway.call("remember", content=f"Spoke {n} " + "word " * 12_000)["id"] for n in range(200)]
    gateway.call("remember", content="Hub", id="hub", links=spokes)
    opened = gateway.call("get_memory", id="hub", depth=2)
    assert opened["more"]
    assert opened["neighbors"]
    assert len(str(opened)) < 40_000


def test_links_are_followed_both_ways_to_the_depth_asked(call):
    call("remember", content="Ledger", id="c")
    call("remember", content="Billing", id="b", links=[{"to": "c", "kind": "depends_on"}])
    call("remember", content="Checkout calls [[Billing]]", id="a")
    found = [
        (n["id"], n["kind"], n["direction"], n["depth"])
        for n in call("get_memory", id="c", depth=2)["neighbors"]
    ]
    assert found == [("b", "depends_on", "in", 1), ("a", "relates", "in", 2)]
    assert [neighbor["id"] for neighbor in call("get_memory", id="c")["neighbors"]] == ["b"]


def test_a_stale_version_is_a_conflict_that_carries_the_text(story):
    story.do(remember, content="Port 80", id="m")
    story.do(update_memory, id="m", content="Port 443")
    error = story.refused(update_memory, id="m", content="Port 8080", expected_version=1)
    assert (error.code, error.details["content"], error.details["version"]) == ("conflict", "Port 443", 2)


@pytest.mark.parametrize(
    ("edit", "code"),
    [
        ({"find": "o", "replace": "0"}, "conflict"),
        ({"find": "three", "replace": "3"}, "not_found"),
        ({"find": "one"}, "invalid"),
        ({"find": "one two", "replace": ""}, "invalid"),
        ({"append": "x" * 65_536}, "too_large"),
        ({"links": ["nobody"]}, "not_found"),
    ],
)
def test_an_edit_that_cannot_be_made_changes_nothing(story, edit, code):
    story.do(remember, content="one two", id="m")
    assert story.refused(update_memory, id="m", **edit).code == code
    assert story.state.memories["m"].version == 1


def test_a_derived_title_follows_the_text_and_a_given_one_stays(story):
    story.do(remember, content="# Old words\nmore", id="derived")
    story.do(remember, content="Old words", title="Mine", id="given")
    for memory_id in ("derived", "given"):
        story.do(update_memory, id=memory_id, find="Old", replace="New")
    assert [story.state.memories[key].title for key in ("derived", "given")] == ["New words", "Mine"]


def test_superseding_retires_the_target_once(story):
    story.do(remember, content="Use REST", id="old")
    story.do(remember, content="Use gRPC", id="new", links=[{"to": "old", "kind": "supersedes"}])
    assert (story.state.memories["old"].status, story.state.memories["old"].superseded_by) == (
        "superseded",
        "new",
    )
    story.do(update_memory, id="old", status="current")
    story.do(update_memory, id="new", append="For now")
    assert (story.state.memories["old"].status, story.state.memories["old"].superseded_by) == (
        "current",
        None,
    )


def test_a_mention_links_for_as_long_as_it_is_in_the_text(story):
    story.do(remember, content="Load test", id="target")
    story.do(remember, content="See [[load TEST]], not `[[ -f x ]]` or [[Nothing]]", id="m")
    assert story.state.memories["m"].links == (Link("target", "relates"),)
    assert "'Nothing'" in story.warnings[0]
    story.do(update_memory, id="m", content="See nothing")
    assert story.state.memories["m"].links == ()


@pytest.mark.parametrize("linking", [{"content": "See [[Hours]]"}, {"content": "See", "links": ["hours"]}])
def test_a_link_by_a_title_that_several_memories_have_says_so(story, linking):
    story.do(remember, content="Opens at six", title="Hours", id="north")
    story.do(remember, content="First [[Hours]]")
    assert story.warnings == []
    story.do(remember, content="Opens at nine", title="Hours", id="south")
    story.do(remember, **linking)
    [warning] = story.warnings
    assert "north" in warning
    assert "south" in warning


def test_a_chosen_id_is_never_overwritten_while_it_lives(story):
    story.do(remember, content="First", id="m")
    assert story.refused(remember, content="Second", id="m").code == "conflict"
    story.do(forget, id="m")
    assert story.do(remember, content="Second", id="m").version == 3


def test_remembering_again_says_what_it_left_as_it_was(story):
    story.do(remember, content="Freeze", expires="2026-01-01")
    story.do(remember, content="Freeze", expires="30d", title="Longer")
    assert ("title, expires" in story.warnings[0], "is stale" in story.warnings[1]) == (True, True)


def test_true_is_not_one_in_metadata(story):
    story.do(remember, content="Flag", id="m", metadata={"ok": 1})
    assert story.do(update_memory, id="m", metadata={"ok": True}).version == 2


def test_every_read_agrees_that_an_expired_memory_is_stale(call):
    call("remember", content="Freeze until March", id="m", expires="2001-03-01")
    shown = [
        call("get_memory", id="m")["memory"],
        *call("brain_recall", query="freeze", kinds="memories")["results"],
    ]
    assert [memory["status"] for memory in shown] == ["stale", "stale"]


def test_two_links_between_two_memories_both_show(call):
    call("remember", content="Tabs", id="a")
    call("remember", content="Spaces", id="b", links=[{"to": "a", "kind": "contradicts"}])
    call("update_memory", id="a", links=["b"])
    assert [neighbor["kind"] for neighbor in call("get_memory", id="a", depth=2)["neighbors"]] == [
        "relates",
        "contradicts",
    ]


def test_asking_for_the_past_does_not_open_a_forgotten_observation(call):
    seen = call("log_observation", content="Hot")["id"]
    call("forget", id=seen)
    for past in ({"version": 1}, {"version": 7}, {"as_of": "2001-01-01"}):
        assert refusal(call, "get_memory", id=seen, **past)["code"] == "not_found"
