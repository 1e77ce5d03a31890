import json
from concurrent.futures import ThreadPoolExecutor

from tests.harness import refusal


def types(call, **filters):
    return [event["type"] for event in call("get_history", **filters)["events"]]


def test_filters_pick_by_record_agent_type_and_time(call):
    call("remember", id="plan", content="Ship.", agent_id="ana")
    call("claim_topic", topic_name="src/a.py", agent_id="bo")
    call("forget", id="plan", agent_id="bo")
    call("get_inbox", agent_id="cy")

    assert types(call) == ["memory_stored", "topic_claimed", "memory_forgotten"]
    assert types(call, id="[plan]") == types(call, types=["Memory"]) == ["memory_stored", "memory_forgotten"]
    assert types(call, id="./src//a.py") == ["topic_claimed"]
    assert types(call, by="bo", types=["memory"]) == ["memory_forgotten"]
    assert types(call, until="1h") == []
    assert types(call, since="1h") == types(call)
    assert "memory_stored" in refusal(types, call, types=["memory_stord"])["message"]


def test_pages_go_on_in_either_direction_without_gap_or_repeat(call):
    for number in range(5):
        call("log_observation", content=str(number))

    def numbers(**place):
        page = call("get_history", limit=3, **place)
        return [event["n"] for event in page["events"]], page["more"]

    assert [numbers(), numbers(after=3)] == [([1, 2, 3], True), ([4, 5], False)]
    assert numbers(newest_first=True) == ([5, 4, 3], True)
    assert numbers(newest_first=True, before=3) == ([2, 1], False)


def test_a_private_message_shows_only_to_its_two_ends(call):
    call("notify", sender="ana", agent_id="bo", message="Psst.")
    assert [len(types(call, agent_id=agent)) for agent in ("ana", "bo", "cy", None)] == [1, 1, 0, 0]


def test_waiting_ends_with_the_first_event_that_matches(call):
    assert types(call, wait_seconds=0.1) == []
    with ThreadPoolExecutor() as threads:
        waiting = threads.submit(types, call, by="bo", wait_seconds=50)
        call("remember", content="Not this.", agent_id="ana")
        call("create_task", title="This.", agent_id="bo")
        assert waiting.result() == ["task_created"]


def test_an_event_too_long_for_a_reply_is_cut_and_marked(call):
    call("create_workflow_dag", name="big", nodes=[{"id": f"n{n}", "task": "x" * 200} for n in range(1000)])
    call("remember", id="long", content="word " * 12_000)
    for after in (0, 1):
        reply = call("get_history", after=after, limit=1)
        assert reply["events"][0]["truncated"]
        assert 8000 < len(json.dumps(reply, separators=(",", ":"))) < 33_000
    workflow, memory = call("get_history", max_tokens=200_000)["events"]
    assert (len(workflow["data"]["nodes"]), "truncated" in workflow | memory) == (1000, False)
