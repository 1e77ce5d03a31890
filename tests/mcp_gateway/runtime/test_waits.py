"""Waiters sleep until what they wait for changes, and take their turns in order."""

import asyncio
import json
import time
from contextlib import closing
from datetime import timedelta
from http.client import HTTPConnection

import pytest

from mcp_gateway.core import roster
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.runtime import waits
from tests.harness import eventually
from tests.mcp_gateway.runtime.inside import call, until

pytestmark = pytest.mark.anyio


async def asleep(gateway, operation, by, **arguments):
    """Start a wait, and return once it sleeps."""
    before, waiting = gateway.waits.sleeping, call(gateway, operation, by, wait_seconds=50, **arguments)
    await until(lambda: gateway.waits.sleeping > before or waiting.done())
    assert not waiting.done(), waiting.result()
    return waiting


async def soon(waiting):
    """Well before its 50 seconds are up, so it was woken."""
    return await asyncio.wait_for(waiting, 20)


@pytest.fixture
def sleeps(monkeypatch):
    begun, sleep = [], waits.Waits.sleep
    monkeypatch.setattr(waits.Waits, "sleep", lambda *arguments: begun.append(1) or sleep(*arguments))
    return begun


async def test_writes_that_do_not_concern_them_wake_no_waiter(live, sleeps):
    await call(live, "create_task", id="first", title="In hand")
    await call(live, "claim_task")
    await call(live, "create_task", title="Behind it", deps=["first"])
    await call(live, "claim_topic", topic_name="deploy")
    waiting = [
        await asleep(live, operation, f"{operation}-{number}", **arguments)
        for operation, arguments in (
            ("get_inbox", {}),
            ("claim_task", {}),
            ("claim_topic", {"topic_name": "deploy"}),
        )
        for number in range(3)
    ]
    sleeps.clear()
    await call(live, "remember", content="A note")
    await call(live, "notify", agent_id="someone", message="Hello")
    await call(live, "update_task", task_id="first", comment="Halfway")
    await call(live, "claim_topic", topic_name="another")
    await call(live, "release_topic", topic_name="another")
    await call(live, "create_task", at="elsewhere", title="Ready")
    await asyncio.sleep(0.6)
    assert not sleeps and not any(each.done() for each in waiting)
    live.drain()
    await soon(asyncio.gather(*waiting, return_exceptions=True))


async def test_a_topic_goes_round_in_order_and_each_turn_wakes_only_the_next(live, sleeps):
    await call(live, "claim_topic", topic_name="src/")
    waiting = [await asleep(live, "claim_topic", f"agent-{n}", topic_name="src/till.py") for n in range(12)]
    sleeps.clear()
    await call(live, "release_topic", topic_name="src/")
    for number, turn in enumerate(waiting):
        name = (await soon(turn))["holder"]
        assert not any(each.done() for each in waiting[number + 1 :])
        await soon(call(live, "claim_topic", name, topic_name="src/till.py", wait_seconds=50))  # A renewal.
        release = call(live, "release_topic", name, topic_name="src/till.py")
        if number == 0:  # It comes in the very commit that frees the topic.
            waiting.append(call(live, "claim_topic", "late", topic_name="src/till.py", wait_seconds=50))
        await release
    assert name == "late" and len(sleeps) < 2 * len(waiting)


async def test_a_waiter_that_asks_again_keeps_its_place_and_one_that_hung_up_loses_it(live):
    async def gone():
        return has_gone

    has_gone = False
    await call(live, "claim_topic", topic_name="deploy")
    quitter = await asleep(
        live,
        "claim_topic",
        None,
        topic_name="deploy",
        origin=Origin(None, "shop", "cy", hung_up=gone),
    )
    has_gone = True
    brief = Origin(None, "shop", "bo", wait_ends=time.monotonic() + 0.3)
    first_try = call(live, "claim_topic", origin=brief, topic_name="deploy", wait_seconds=50)
    with pytest.raises(Refusal, match="held by ana"):
        await first_try
    later = await asleep(live, "claim_topic", "di", topic_name="deploy")
    again = await asleep(live, "claim_topic", "bo", topic_name="deploy")
    await call(live, "release_topic", topic_name="deploy")
    assert (await soon(again))["holder"] == "bo"
    assert isinstance(quitter.exception(), Refusal) and not later.done()
    await call(live, "release_topic", "bo", topic_name="deploy")
    await soon(later)


async def test_a_call_that_is_cancelled_during_its_first_try_does_not_go_to_sleep(live, sleeps):
    async def gone():
        return True

    await call(live, "claim_topic", topic_name="deploy")
    origin = Origin(None, "shop", "bo", hung_up=gone)
    with pytest.raises(Refusal, match="held by ana"):
        await soon(call(live, "claim_topic", origin=origin, topic_name="deploy", wait_seconds=50))
    assert not sleeps


async def test_tasks_go_to_waiters_in_order_except_those_kept_for_a_name_or_a_tag(live):
    await call(live, "remember", content="A note")
    waiting = {name: await asleep(live, "claim_task", name) for name in ("bo", "cy", "di", "ed")}
    waiting["flo"] = await asleep(live, "claim_task", "flo", tags=["docs"])
    await call(live, "create_task", id="kept", title="For di", assignee="di")
    assert (await soon(waiting.pop("di")))["task"]["id"] == "kept"
    for task_id in "xyz":
        await call(live, "create_task", id=task_id, title="Behind it", deps=["kept"])
    await call(live, "update_task", "di", task_id="kept", status="completed")
    assert [(await soon(waiting[name]))["task"]["id"] for name in ("bo", "cy", "ed")] == [*"xyz"]
    await call(live, "create_task", id="tagged", title="Write it up", tags=["docs"])
    assert (await soon(waiting["flo"]))["task"]["id"] == "tagged"


MAKE_READY = {
    "a dep is dropped": ({"deps": ["gate"]}, {"task_id": "ours", "deps": []}),
    "a dep completes": ({"deps": ["gate"]}, {"task_id": "gate", "status": "completed"}),
    "its parent's dep completes": ({"parent": "epic"}, {"task_id": "gate", "status": "completed"}),
    "its parent's dep is dropped": ({"parent": "epic"}, {"task_id": "epic", "deps": []}),
    "it leaves its parent": ({"parent": "epic"}, {"task_id": "ours", "parent": ""}),
}


@pytest.mark.parametrize("operation", ["claim_task", "await_work", "get_inbox"])
async def test_each_way_of_becoming_ready_wakes_the_assignee(live, operation):
    for number, (how, (ties, change)) in enumerate(MAKE_READY.items()):
        at, worker = {"at": f"case-{number}"}, {"worker": "bo"} if operation == "await_work" else {}
        await call(live, "create_task", id="gate", title="Gate", assignee="ana", **at)
        await call(live, "create_task", id="epic", title="Epic", assignee="ana", deps=["gate"], **at)
        await call(live, "create_task", id="ours", title="Ours", assignee="bo", **ties, **at)
        await call(live, "get_inbox", "bo", **at)
        ahead = await asleep(live, operation, "cy", **at)
        waiting = await asleep(live, operation, "bo", **worker, **at)
        await call(live, "update_task", **change, **at)
        if operation == "get_inbox" and how != "a dep completes":
            waiting.cancel()  # Only the end of its own dep makes a task new again.
        else:
            reply = await soon(waiting)
            assert reply.get("task") or reply.get("ready") or not reply["items"][-1].get("seen"), how
        ahead.cancel()
        await until(lambda: not live.waits.sleeping)


async def test_an_inbox_wakes_for_a_broadcast_in_global_a_ballot_and_a_role_that_it_takes(live):
    await call(live, "remember", id="rule", content="A note")
    await call(live, "notify", agent_id="@tester", message="For whoever tests")
    for operation, by, arguments in (
        ("notify", "ana", {"at": "global", "agent_id": "*", "message": "To all"}),
        ("start_agent", "bo", {"conversation": "one", "role": "tester"}),
        ("vote", "ana", {"memory_id": "rule", "verdict": "approve", "voters": ["ana", "bo", "cy"]}),
    ):
        await call(live, "get_inbox", "bo")
        waiting = await asleep(live, "get_inbox", "bo")
        if operation == "start_agent":  # The message must be newer than what bo has read.
            await call(live, "notify", agent_id="@tester", message="Again")
        await call(live, operation, by, **arguments)
        assert not all(item.get("seen") for item in (await soon(waiting))["items"]), operation


async def test_a_wait_outlasts_a_rebuild(live):
    await call(live, "claim_topic", topic_name="deploy")
    waiting, before = await asleep(live, "claim_topic", "bo", topic_name="deploy"), live.replica
    before.checkpoint.condemn()
    await until(lambda: live.is_open and live.replica is not before)
    await call(live, "release_topic", topic_name="deploy")
    assert (await soon(waiting))["holder"] == "bo"


async def test_past_the_most_waiters_another_is_refused(live, monkeypatch):
    monkeypatch.setattr(waits, "SLEEPERS_MAX", 1)
    waiting = await asleep(live, "get_inbox", "bo")
    with pytest.raises(Refusal, match="waiting on this gateway already"):
        await call(live, "get_inbox", "cy", wait_seconds=50)
    waiting.cancel()


async def test_the_holder_of_a_path_is_not_stuck_behind_one_who_waits_for_that_path(live):
    await call(live, "claim_topic", "bo", topic_name="src/a.py")
    await call(live, "claim_topic", "cy", topic_name="src/c.py")
    first, second = [await asleep(live, "claim_topic", name, topic_name="src/") for name in ("ana", "bo")]
    await call(live, "release_topic", "cy", topic_name="src/c.py")
    assert (await soon(second))["holder"] == "bo"
    first.cancel()


async def test_a_task_asked_for_by_its_id_comes_once_its_own_deps_are_done(live):
    for task in ({"id": "x"}, {"id": "y"}, {"id": "epic", "deps": ["x"]}):
        await call(live, "create_task", title="Work", **task)
    await call(live, "create_task", id="child", title="Work", parent="epic", deps=["y"])
    waiting = await asleep(live, "claim_task", "bo", task_id="child")
    await call(live, "update_task", task_id="y", status="completed")
    assert (await soon(waiting))["task"]["id"] == "child"


async def test_a_waiter_that_takes_a_role_gets_its_tasks_from_anywhere_in_the_line(live):
    await call(live, "remember", content="A note")
    first, second = [await asleep(live, "claim_task", name) for name in ("cy", "bo")]
    await call(live, "start_agent", "bo", conversation="one", role="reviewer")
    await call(live, "create_task", id="review", title="Review it", assignee="@reviewer")
    assert (await soon(second))["task"]["id"] == "review"
    first.cancel()


async def test_an_agent_that_is_ended_while_it_waits_claims_nothing_and_the_next_is_served(live):
    await call(live, "start_agent", "bo", conversation="one")
    await call(live, "claim_topic", topic_name="deploy")
    wanted = (("claim_topic", {"topic_name": "deploy"}), ("claim_task", {}))
    ended, behind = [[await asleep(live, op, name, **given) for op, given in wanted] for name in ("bo", "cy")]
    await call(live, "end_agent", "bo")
    for waiting in ended:
        with pytest.raises(Refusal, match="ended while it waited"):
            await soon(waiting)
    await call(live, "release_topic", topic_name="deploy")
    await call(live, "create_task", title="A job")
    topic, task = await soon(asyncio.gather(*behind))
    assert (topic["holder"], task["task"]["assignee"]) == ("cy", "cy")


@pytest.mark.parametrize("wanted", [{"topic_name": "deploy"}, {}])
@pytest.mark.parametrize("is_free", [False, True])
async def test_an_end_that_lands_just_ahead_of_a_try_to_claim_stops_it(live, wanted, is_free):
    await call(live, "start_agent", "bo", conversation="one")
    await (
        call(live, "create_task", title="A job")
        if is_free
        else call(live, "claim_topic", topic_name="deploy")
    )
    ending = call(live, "end_agent", "bo")
    claiming = call(live, "claim_topic" if wanted else "claim_task", "bo", wait_seconds=50, **wanted)
    await ending
    with pytest.raises(Refusal, match="ended while it waited"):
        await soon(claiming)


def test_a_caller_that_hangs_up_stops_waiting(start_gateway):
    gateway = start_gateway("--model", "none")

    def waiting_are(number):
        return f"fleetlog_waiting_calls {number}.0" in gateway.request("/metrics")[1].decode()

    arguments = {"wait_seconds": 50, "agent_id": "bo"}
    rpc = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "get_inbox", "arguments": arguments},
    }
    for path, body in (("/api/get_inbox", arguments), ("/mcp", rpc)):
        with closing(HTTPConnection("127.0.0.1", gateway.port)) as connection:
            headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
            connection.request("POST", path, json.dumps(body), headers)
            eventually(lambda: waiting_are(1))
        eventually(lambda: waiting_are(0), seconds=20)


async def test_a_waiter_that_changes_its_role_changes_its_line(live):
    for name in ("cy", "bo"):
        await call(live, "start_agent", name, conversation=name, role="reviewer")
    first, second = [await asleep(live, "claim_task", name) for name in ("cy", "bo")]
    await call(live, "start_agent", "cy", conversation="cy", role="tester")
    for role, waiting in (("reviewer", second), ("tester", first)):
        await call(live, "create_task", id=role, title="A job", assignee=f"@{role}")
        assert (await soon(waiting))["task"]["id"] == role


@pytest.mark.parametrize("wanted", [{"topic_name": "deploy"}, {}])
async def test_a_repeat_that_waits_beside_its_first_try_gets_the_same_claim(live, wanted):
    await call(live, "claim_topic", topic_name="deploy")
    operation = "claim_topic" if wanted else "claim_task"
    tries = [await asleep(live, operation, "bo", request_id="same", **wanted) for _ in range(2)]
    await call(live, "release_topic", topic_name="deploy")
    await call(live, "create_task", title="A job")
    first, repeat = await soon(asyncio.gather(*tries))
    assert first["fencing_token"] and repeat == first


async def test_a_worker_behind_another_hears_that_a_hosts_silence_has_freed_its_own_task(live, monkeypatch):
    await call(live, "create_task", id="base", title="Base")
    await call(live, "create_task", id="next", title="Next", deps=["base"], assignee="bo")
    begun = await call(live, "begin_attempt", "run-1", worker="di")
    await call(live, "update_task", begun["agent"], task_id="base", status="completed")
    ahead, behind = [await asleep(live, "await_work", name, worker=name) for name in ("cy", "bo")]
    monkeypatch.setattr(roster, "SILENT_AFTER", timedelta(0))
    assert (await soon(behind))["ready"]
    ahead.cancel()


def test_long_sleeps_end_together_and_none_ends_early():
    starts = [100 + step / 1000 for step in range(1000)]
    assert len({waits.ending(start, 50) for start in starts}) == 5
    assert all(start + 50 <= waits.ending(start, 50) < start + 50.25 for start in starts)
    assert all(waits.ending(start, 1) == start + 1 for start in starts)
