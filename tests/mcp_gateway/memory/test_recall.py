from datetime import timedelta

import pytest

from mcp_gateway.memory.review import stale
from mcp_gateway.memory.rules.memories import remember
from tests.harness import refusal

DEPLOYMENT = [
    f"Deploy the {part} with the release pipeline after the smoke tests"
    for part in ["api", "web", "db", "cache", "queue"]
]


def ids(results):
    return [found["id"] for found in results]


def ingest(call, contents, **fields):
    items = [{"origin": "test", "part": content[:100], "content": content, **fields} for content in contents]
    return ids(call("ingest", memories=items)["memories"])


@pytest.mark.parametrize(
    ("crowd", "filters"),
    [
        ({"occurred_at": "2020-01-01"}, {"since": "30d"}),
        ({"type": "reference"}, {"kinds": "fact"}),
        ({"tags": ["ops"]}, {"tags": "ops,Live"}),
        ({"status": "rejected"}, {}),
    ],
)
def test_filters_apply_before_the_cut(call, crowd, filters):
    ingest(call, [f"Rotate the signing keys, copy {n}" for n in range(200)], **crowd)
    weaker = ingest(
        call, ["Keys hang by the door", "We sign releases", "Tyres rotate yearly"], tags=["ops", "live"]
    )
    assert set(
        ids(call("brain_recall", query="Rotate the signing keys", limit=3, **filters)["results"])
    ) == set(weaker)


def test_a_miss_looks_like_one_and_context_is_not_padded(call):
    ingest(call, DEPLOYMENT)
    call("remember", content="Never deploy on Fridays", type="rule")
    assert max(found["score"] for found in call("brain_recall", query="banana bread")["results"]) < 0.25
    context = call("get_context", query="banana bread")
    assert (context["memories"], [rule["critical"] for rule in context["rules"]]) == ([], [True])
    assert call("get_context", query="how do we release the api?")["memories"][0]["content"] == DEPLOYMENT[0]


def test_without_a_model_words_still_find_and_results_say_so(start_gateway):
    call = start_gateway("--model", "none").call
    english, chinese = ingest(call, ["Ines rotated keys in May", "部署前必须备份数据库"])
    recalled = call("brain_recall", query="When did Ines rotate the keys?")
    assert ids(recalled["results"]) == [english]
    assert "Semantic search is off" in recalled["warnings"][0]
    assert ids(call("brain_recall", query="备份")["results"]) == [chinese]
    assert ids(call("get_context", query="When did Ines rotate the keys?")["memories"]) == [english]

    call("update_memory", id=english, tags=["vault"])
    assert ids(call("brain_recall", query="vault")["results"]) == [english]
    call("update_memory", id=english, content="Ola renewed certificates", tags=[])
    assert call("brain_recall", query="Ines vault keys")["results"] == []
    assert ids(call("brain_recall", query="certificate")["results"]) == [english]


def test_a_memorys_own_content_scores_above_the_twin_line_whatever_its_title_or_length(call):
    long = " ".join(
        f"Paragraph {n} is about {topic}." for n in range(60) for topic in ("tides", "tax law", "compilers")
    )
    for content in ("Use tabs", long):
        stored = call("remember", content=content, title="Something else altogether")
        best = call("find_similar", content=content)["results"][0]
        assert (best["id"], best["score"] > 0.92) == (stored["id"], True)


def test_every_rule_comes_whole_whatever_the_budget(call):
    rules = [f"Rule {n}. " + "Mind this. " * 500 for n in range(3)]
    ingest(call, rules, type="rule")
    ingest(call, DEPLOYMENT)
    context = call("get_context", max_tokens=100)
    assert sorted(rule["content"] for rule in context["rules"]) == rules
    assert (context["memories"], context["more"]) == ([], True)
    assert "rules alone" in context["warnings"][0]


def test_with_no_query_feedback_comes_first_then_the_newest(call):
    call("remember", content="Ask before deleting", type="correction", id="lesson", occurred_at="100d")
    call("remember", content="New", id="new")
    call("remember", content="Old", id="old", occurred_at="10d")
    call("remember", content="Mooted", propose=True)
    memories = call("get_context")["memories"]
    assert [(memory["id"], memory["age_days"]) for memory in memories] == [
        ("lesson", 100),
        ("new", 0),
        ("old", 10),
    ]


def test_context_brings_close_links_and_recall_shows_the_successor(call):
    call("remember", content="Ask Ines for the hardware dongle", id="dongle")
    call("remember", content="Releases are signed with PGP", id="old")
    call(
        "remember",
        content="Releases are signed with Sigstore",
        id="new",
        links=["dongle", {"to": "old", "kind": "supersedes"}],
    )
    assert ids(call("get_context", query="how are releases signed?")["memories"]) == ["new", "dongle"]
    found = {hit["id"]: hit for hit in call("brain_recall", query="PGP")["results"]}
    assert (found["old"]["status"], found["old"]["superseded_by"]) == ("superseded", "new")


def test_the_profile_is_always_in_context_and_warns_when_long(call):
    call("remember", content="Prefers short answers", type="profile", id="profile")
    assert "warnings" not in call("get_context", query="tides")
    call("update_memory", id="profile", append="\n".join(f"Likes {n}" for n in range(300)))
    context = call("get_context", query="tides")
    assert context["profile"][0]["version"] == 2
    assert "301 lines" in context["warnings"][0]


def test_an_agents_newest_note_replaces_its_open_threads(call):
    call("leave_handoff", agent_id="a", summary="Began", open_threads=["old thread"])
    call("leave_handoff", agent_id="b", summary="Other work", open_threads=["b's thread"])
    call("leave_handoff", agent_id="a", summary="Went on", open_threads=["new thread"])
    assert [open_thread["thread"] for open_thread in call("brain_recall")["open_threads"]] == [
        "new thread",
        "b's thread",
    ]
    assert refusal(call, "leave_handoff", summary="x", open_threads=list("1234567"))["code"] == "too_large"
    introduction = call("get_introduction", agent_id="a")["introduction"]
    assert ("b's thread" in introduction, "new thread" in introduction) == (True, False)


def test_the_introduction_keeps_to_its_length_without_losing_an_agent(call):
    ingest(call, [f"Lesson {n}: " + "take care " * 200 for n in range(20)], type="feedback")
    for n in range(7):
        call(
            "leave_handoff",
            agent_id=f"agent-{n}",
            summary="Did much. " * 100,
            open_threads=["Still open. " * 50] * 6,
        )
    introduction = call("get_introduction")["introduction"]
    assert len(introduction) <= 2500
    assert sum(f"agent-{n}" in introduction for n in range(7)) == 6


def test_stale_means_unused_expired_or_marked_but_never_an_unread_rule(call):
    call("remember", content="Old rule", type="rule", occurred_at="90d")
    call("remember", content="Old and unread", id="unused", occurred_at="90d")
    call("remember", content="Old but read", id="read", occurred_at="90d")
    call("remember", content="Freeze until March", id="expired", expires="2001-03-01")
    call("remember", content="We use JWT", id="marked", type="decision")
    call("update_memory", id="marked", status="stale", reason="jwt is no longer in the code")
    call("get_memory", id="read")
    reasons = {memory["id"]: memory["reason"] for memory in call("get_stale_memories")["memories"]}
    assert reasons == {
        "expired": "expired at 2001-03-01T23:59:59.999999Z",
        "marked": "jwt is no longer in the code",
    }
    assert call("get_stale_memories", days=0)["memories"][2]["reason"] == "unused for 0 days"
    assert {m["id"] for m in call("get_context")["memories"] if m["status"] == "stale"} == {
        "expired",
        "marked",
    }


def test_review_keeps_or_merges_until_nothing_is_left(call):
    call("remember", content="The staging database is reset every Sunday", id="one", tags=["db"])
    call("remember", content="The staging database is reset each Sunday", id="two", tags=["ops"])
    call("remember", content="Freeze until March", id="expired", expires="2001-03-01")
    assert [(item["id"], item["reason"]) for item in call("get_review")["items"]] == [
        ("two", "twin"),
        ("expired", "stale"),
    ]
    call("keep_memory", id="expired")
    call("merge_memories", id="two", into="one")
    assert call("get_review")["items"] == []
    assert call("get_memory", id="one")["memory"]["tags"] == ["db", "ops"]


def test_one_long_handoff_does_not_hide_the_others(call):
    call("leave_handoff", agent_id="a", summary="Short")
    call("leave_handoff", agent_id="b", summary="Long", open_threads=["word " * 3000] * 3)
    assert [note["agent"] for note in call("get_context")["handoffs"]] == ["b", "a"]


def test_disuse_counts_from_when_a_memory_was_stored(story, call):
    story.do(remember, id="old", type="decision", content="Use JWT", occurred_at="2019-01-01")
    story.do(remember, type="rule", content="Test first")
    assert list(stale(story.state, story.now + timedelta(days=29), 30)) == []
    assert [(m.id, why) for m, why in stale(story.state, story.now + timedelta(days=31), 30)] == [
        ("old", "unused for 31 days")
    ]
    call("remember", type="decision", content="Use JWT", occurred_at="2019-01-01")
    assert call("get_review")["items"] == []


def test_a_search_for_an_id_puts_that_record_first(call):
    ids = [call("remember", content=f"The oven's seal is checked on day {n}")["id"] for n in range(12)]
    ids += [
        call("remember", id="oven", content="Unrelated words")["id"],
        call("leave_handoff", summary="Oven seal")["id"],
    ]
    for record_id in ids:
        for query in (record_id, f"what did [{record_id}] say about the oven's seal?"):
            found = [hit["id"] for hit in call("brain_recall", query=query)["results"]]
            assert (found[0], found.count(record_id)) == (record_id, 1)
    assert call("get_context", query=ids[7])["memories"][0]["id"] == ids[7]
    assert call("browse_memories", query=ids[7])["memories"][0]["id"] == ids[7]
    assert call("brain_recall", query="is the oven's seal checked?")["results"][0]["id"] != "oven"
    assert call("brain_recall", query=ids[0], kinds=["skill"])["results"] == []
