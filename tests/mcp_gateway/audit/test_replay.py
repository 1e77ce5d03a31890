import contextlib
import random
import time
from functools import partial

import pytest

from fleetlog.errors import Refused
from tests.harness import eventually, refusal

AGENTS = ("ana", "bo", "cy")
NAMES = [f"n{number}" for number in range(5)]  # Of memories, tasks and topics alike.


def a_moment(call):
    """A time that lies after every change so far, and before the next."""
    at = call("get_state_at", at="now")["at"]
    time.sleep(0.01)
    return at


def act(call, chance):
    name, other, text = chance.choice(NAMES), chance.choice(NAMES), f"Text {chance.random()}"
    tasks = [task["id"] for task in call("list_records", kind="tasks", fields=["id"])["records"]] or [name]
    task, kind = chance.choice(tasks), chance.choice(["rule", "fact"])
    nodes = [{"id": "a", "task": text}, {"id": "b", "task": text, "deps": ["a"]}]
    operation, arguments = chance.choice(
        [
            ("remember", {"id": name, "content": text, "type": kind}),
            ("remember", {"content": text, "type": kind, "propose": True}),
            ("update_memory", {"id": name, "content": text, "type": kind, "propose": chance.random() < 0.4}),
            ("update_memory", {"id": name, "status": chance.choice(["stale", "current"])}),
            ("forget", {"id": name}),
            ("vote", {"memory_id": name, "verdict": chance.choice(["approve", "reject"])}),
            ("claim_topic", {"topic_name": name, "reason": text}),
            ("release_topic", {"topic_name": name, "force": True}),
            ("create_task", {"id": f"task-{other}", "title": text, "deps": tasks[:1]}),
            ("create_workflow_dag", {"name": name, "nodes": nodes}),
            ("claim_task", {}),
            ("update_task", {"task_id": task, "status": "completed", "takeover": True}),
            (
                "update_task",
                {"task_id": task, "status": chance.choice(["failed", "pending"]), "takeover": True},
            ),
        ]
    )
    with contextlib.suppress(Refused):
        call(operation, agent_id=chance.choice(AGENTS), **arguments)


def live(call):
    board = call("get_board", max_tokens=100_000)
    memories = call("list_records", kind="memories")["records"]
    tasks = call("list_records", kind="tasks")["records"]
    return {
        "memories": [memory for memory in memories if memory["status"] in ("current", "stale", "proposed")],
        "tasks": [{name: value for name, value in task.items() if name != "comments"} for task in tasks],
        "claims": board["claims"],
        "ballots": board["ballots"],
    }


@pytest.mark.parametrize("seed", [1, 2])
def test_the_past_is_what_the_other_reads_gave_at_the_time(gateway, workspace, seed):
    chance, seen = random.Random(seed), {}
    with gateway.connect(workspace=workspace) as connection:
        call = connection.call
        for _ in range(6):
            for _ in range(20):
                act(call, chance)
            seen[a_moment(call)] = live(call)
        assert all(any(then[kind] for then in seen.values()) for kind in live(call))

        for at, then in seen.items():
            whole, brief = (call("get_state_at", at=at, limit=limit) for limit in (1000, 2))
            assert brief["counts"] == whole["counts"]
            for kind, records in then.items():
                replayed = whole[kind] + (whole["rules"] if kind == "memories" else [])
                assert sorted(replayed, key=str) == sorted(records, key=str)
                assert (brief[kind], whole["counts"][kind]) == (whole[kind][:2], len(whole[kind]))
            assert (whole["more"], brief["more"]) == (False, any(len(whole[kind]) > 2 for kind in then))


def test_the_rules_take_in_globals_as_they_stood(start_gateway):
    gateway = start_gateway("--model", "none")
    shop, shared = (partial(gateway.call, workspace=name) for name in ("shop", "global"))
    shared("remember", id="tone", type="rule", content="Be brief.")
    shop("remember", id="tests", type="rule", content="Test first.")
    then = a_moment(shop)
    shared("update_memory", id="tone", content="Be kind.")
    shop("forget", id="tests")

    def rules(call, at):
        return [
            (rule["workspace"], rule["content"]) for rule in call("get_state_at", at=at, limit=1)["rules"]
        ]

    assert rules(shop, then) == [("global", "Be brief."), ("shop", "Test first.")]
    assert rules(shop, "9999-12-31") == rules(shared, "now") == [("global", "Be kind.")]
    assert rules(shop, "1999-01-01") == []


def test_a_claim_stands_until_it_runs_out(call):
    claim = call("claim_topic", topic_name="deploy", agent_id="ana", ttl_seconds=1)
    eventually(lambda: not call("get_board")["claims"])
    assert [held["holder"] for held in call("get_state_at", at=claim["since"])["claims"]] == ["ana"]
    assert call("get_state_at", at=claim["expires_at"])["claims"] == []


def test_a_time_that_is_none_is_refused_with_the_forms(call):
    assert "ISO 8601" in refusal(call, "get_state_at", at="teatime")["message"]
