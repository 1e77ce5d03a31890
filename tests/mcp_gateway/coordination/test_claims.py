from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest

from eventlog.events.claims import TopicClaimed
from mcp_gateway.coordination.rules.claims import claim_topic, release_topic
from tests.harness import eventually, refusal
from tests.story import NOON


def test_a_topic_is_free_the_moment_its_lease_ends(story):
    first = story.do(claim_topic, topic_name="deploy", ttl_seconds=60)
    story.later(seconds=59.999)
    assert story.refused(claim_topic, "builder", topic_name="deploy").code == "held"
    story.later(seconds=0.001)
    second = story.do(claim_topic, "builder", topic_name="deploy", ttl_seconds=60)
    assert story.events == [TopicClaimed("deploy", NOON + timedelta(seconds=120), fixed_term=True)]
    assert second.fencing_token > first.fencing_token
    assert [message.kind for message in story.messages_to("planner")] == ["claim"]


def test_a_loser_is_told_who_and_since_when(story):
    story.do(claim_topic, topic_name="deploy")
    error = story.refused(claim_topic, "builder", topic_name="deploy").as_json()
    told = {"holder": "planner", "since": "2026-03-02T12:00:00Z", "expires_at": "2026-03-02T13:00:00Z"}
    assert error.items() >= told.items()
    assert all(value in error["message"] for value in told.values())


def test_renewing_keeps_the_token_and_the_start(story):
    first = story.do(claim_topic, topic_name="deploy")
    story.later(minutes=30)
    again = story.do(claim_topic, topic_name="deploy")
    assert (again.fencing_token, again.since) == (first.fencing_token, NOON)
    assert again.expires_at == NOON + timedelta(minutes=90)


@pytest.mark.parametrize(
    ("held", "wanted", "clashes"),
    [
        ("src/", "src/a/b.py", True),
        ("src/a/b.py", "src/", True),
        ("src/", "src/a/", True),
        ("./a//b", "a/b", True),
        ("a\\b", "a/c/../b", True),
        ("./", "README.md", True),
        ("README.md", ".", True),
        ("src", "src/a.py", False),
        ("src/", "src2/a.py", False),
        ("src/a.py", "src/b.py", False),
    ],
)
def test_a_folder_covers_the_paths_under_it(story, held, wanted, clashes):
    story.do(claim_topic, topic_name=held)
    if clashes:
        assert story.refused(claim_topic, "builder", topic_name=wanted).details["holder"] == "planner"
    assert story.do(claim_topic, "planner" if clashes else "builder", topic_name=wanted).fencing_token


def test_only_the_holder_releases_by_name_or_token(story):
    token = story.do(claim_topic, topic_name="deploy").fencing_token
    assert story.refused(release_topic, "builder", topic_name="deploy").code == "held"
    assert story.refused(release_topic, topic_name="deploy", fencing_token=token + 1).code == "held"
    assert story.do(release_topic, "anonymous", topic_name="deploy", fencing_token=token).released
    assert not story.do(release_topic, "builder", topic_name="deploy").released
    assert story.events == []


def test_force_tells_the_holder(story):
    story.do(claim_topic, topic_name="deploy")
    assert story.do(release_topic, "owner", topic_name="deploy", force=True).released
    assert "owner released" in story.messages_to("planner")[0].message


def test_claiming_needs_a_name(story):
    assert "agent_id" in story.refused(claim_topic, "anonymous", topic_name="deploy").message


def test_a_waiter_gets_the_topic_when_it_is_released(call):
    call("claim_topic", topic_name="deploy", agent_id="planner")
    assert (
        refusal(call, "claim_topic", topic_name="deploy", agent_id="builder", wait_seconds=0.2)["code"]
        == "held"
    )
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(call, "claim_topic", topic_name="deploy", agent_id="builder", wait_seconds=50)
        call("release_topic", topic_name="deploy", agent_id="planner")
        assert waiting.result()["holder"] == "builder"


def test_a_lease_lapses_without_anyone_asking_for_the_topic(call):
    call("claim_topic", topic_name="deploy", agent_id="planner", ttl_seconds=1)
    [item] = eventually(lambda: call("get_inbox", agent_id="planner", wait_seconds=5)["items"])
    assert (item["kind"], item["about"]) == ("claim", "deploy")
    assert call("get_board")["claims"] == []
