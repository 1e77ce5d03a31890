"""Workspaces come and go from memory, and what has ended stays out of it, with no change to any answer."""

import asyncio
from datetime import timedelta
from functools import partial
from itertools import count

import pytest

from eventlog.errors import NoRoom
from eventlog.events.claims import TopicClaimed
from eventlog.events.tasks import TaskUpdated
from eventlog.format.commits import Vector
from eventlog.jetstream.clock import Clock
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.memory.rules.memories import Remember, remember
from mcp_gateway.pipeline.identity import Origin
from mcp_gateway.runtime.writer import Job
from projections.checkpoint import shelf
from projections.folds.receipts import Receipt
from projections.replica import replica, residence
from projections.search.index import SearchIndex, all_current
from tests.harness import run_fleetlog
from tests.mcp_gateway.runtime.inside import call, drop, until

pytestmark = pytest.mark.anyio

READS = [
    ("get_tasks", {}),
    ("get_tasks", {"tags": ["Billing"]}),
    ("get_tasks", {"assignee": "worker-1"}),
    ("get_tasks", {"parent": "epic", "status": "completed"}),
    ("get_tasks", {"workflow": "release"}),
    ("get_tasks", {"query": "invoice"}),
    ("get_tasks", {"task_id": "t1"}),
    ("get_task_board", {"limit": 2}),
    ("get_task_board", {"assignee": "WORKER-2"}),
    ("get_workflow", {"name": "release"}),
    ("get_inbox", {"all": True}),
    ("get_board", {}),
    ("get_attention", {}),
    ("list_agents", {"all": True}),
    ("list_agents", {"limit": 2}),
    ("list_records", {"kind": "tasks", "limit": 3, "after": "t0"}),
    ("get_report", {}),
    ("get_status", {}),
    ("get_fleet_status", {}),
    ("list_workspaces", {}),
    ("brain_recall", {"query": "invoice totals"}),
    ("get_context", {"query": "invoice"}),
    ("watch_workspace", {}),
]


def loaded(gateway):
    return {workspace.name for workspace in gateway.replica.residence.loaded} - {"global", "_system"}


def records_held(gateway, name="shop"):
    tables = gateway.replica.workspace(name).state.tables
    return {kind.table: sorted(table.held) for kind, table in tables.items() if table.held}


async def work_for_a_while(gateway):
    await call(gateway, "remember", id="totals", content="Invoice totals are rounded once")
    await call(gateway, "create_task", id="epic", title="Billing")
    await call(gateway, "create_workflow_dag", name="release", nodes=[{"id": "build", "task": "Build it"}])
    for number, outcome in enumerate(["completed", "completed", "failed", "cancelled"]):
        name, task = f"worker-{number}", {"task_id": f"t{number}"}
        await call(
            gateway, "create_task", id=f"t{number}", title="An invoice", parent="epic", tags=["billing"]
        )
        await call(gateway, "start_agent", name, conversation="one")
        await call(gateway, "claim_task", name, **task)
        await call(gateway, "claim_topic", name, topic_name=f"src/{number}.py")
        await call(gateway, "post_to_board", name, kind="finding", text=f"Finding {number}")
        await call(gateway, "post_to_board", name, kind="editing", files=["src/shared.py"])
        await call(gateway, "notify", name, agent_id=["ana", "*", "owner", "ana"][number], message="Hello")
        await call(gateway, "update_task", name, status=outcome, comment="So it went", **task)
        await call(gateway, "end_agent", name)
    node = (await call(gateway, "claim_task", "bo", workflow="release"))["task"]["id"]
    await call(gateway, "update_task", "bo", task_id=node, status="failed")
    await call(gateway, "create_task", id="next", title="After the others", deps=["t0", "t2"])


async def test_every_read_is_the_same_from_memory_from_the_shelf_and_on_another_gateway(
    new_gateway, monkeypatch
):
    async def answers(gateway):
        return [await call(gateway, operation, peek=True, **arguments) for operation, arguments in READS]

    async with new_gateway() as live, new_gateway("other") as other:
        now = live.clock.now()
        monkeypatch.setattr(Clock, "now", lambda _: now)
        with monkeypatch.context() as patch:
            patch.setattr(replica.Replica, "shed", lambda *_: None)
            await work_for_a_while(live)
            await live.bookkeeper.write_now(["shop"])
            before = await answers(live)
            assert records_held(live).keys() > {"agents", "claims", "messages", "posts", "receipts"}

        await live.replica.checkpoint.flush()
        live.replica.shed(live.replica.workspace("shop"))
        held = records_held(live)
        assert held.keys() == {"memories", "memory_changes", "memory_uses", "tasks", "workflows"}
        assert held["tasks"] == ["epic", "next"]
        assert await answers(live) == before

        await drop(live, "shop")
        assert (loaded(live), records_held(live)) == (set(), {})
        assert await answers(live) == before

        assert not loaded(other)
        assert await answers(other) == before
        assert (await call(other, "verify_log"))["problems"] == []


async def test_a_lease_lapses_in_a_workspace_that_is_not_loaded_even_after_a_restart(
    new_gateway, monkeypatch
):
    monkeypatch.setattr(replica, "LOADED_AHEAD", 0)
    async with new_gateway() as live:
        await call(live, "claim_topic", topic_name="till", ttl_seconds=600)
        await call(live, "create_task", at="docs", id="later", title="Look again", not_before="1h")
    async with new_gateway() as live:
        shop, docs = (live.replica.workspace(name).state for name in ("shop", "docs"))
        now = live.clock.now()
        monkeypatch.setattr(Clock, "now", lambda _: now + timedelta(minutes=11))
        await until(lambda: shop.claims["till"].status == "lapsed")
        assert docs.tasks["later"].not_before
        monkeypatch.setattr(Clock, "now", lambda _: now + timedelta(minutes=61))
        await until(lambda: not docs.tasks["later"].not_before)
        await until(lambda: not live.replica.alarms.ringing(now + timedelta(days=999)))
        assert not loaded(live)


async def test_a_renewed_lease_outlives_the_alarm_that_was_set_for_it(live):
    def claim(seconds):
        event = TopicClaimed("till", live.clock.now() + timedelta(seconds=seconds))
        return live.writer.submit("shop", Job(lambda draft: draft.emit(event), "ana"))

    await asyncio.gather(claim(0.2), claim(600))
    shop = live.replica.workspace("shop")
    await until(lambda: shop.wakes_at == shop.state.claims["till"].expires_at)
    assert shop.state.claims["till"].status == "held"


async def test_past_the_budget_the_least_recently_used_go_and_a_workspace_in_use_stays(new_gateway):
    async with new_gateway(memory=int(5.5 * residence.WORKSPACE_BYTES)) as live:
        for name in "abcdef":
            await call(live, "remember", at=name, content=f"A note of {name}")
            if name == "a":
                waiting = call(live, "claim_task", at="a", wait_seconds=50)
            await call(live, "brain_recall", at=name, query="note")
        await until(lambda: loaded(live) == {"a", "e", "f"})
        await call(live, "create_task", at="a", title="At last")
        assert (await waiting)["task"]["title"] == "At last"


async def test_an_idle_workspace_goes_and_global_stays(live, monkeypatch):
    for name in ("shop", "global"):
        await call(live, "remember", at=name, content="A note")
    await call(live, "brain_recall", query="note")
    assert loaded(live) == {"shop"}
    monkeypatch.setattr(residence, "IDLE_SECONDS", -100)
    await until(lambda: not loaded(live) and not records_held(live))
    assert live.replica.workspace("global").is_loaded


async def test_a_call_that_names_no_workspace_finds_it_and_loads_no_other(live):
    for name in "abc":
        await call(live, "remember", f"agent-{name}", at=name, id=f"note-{name}", content="A note")
        await call(live, "remember", f"agent-{name}", at=name, id="common", content="Another")
    await call(live, "create_workflow_dag", at="b", name="release", nodes=[{"id": "x", "task": "Build it"}])
    await call(live, "claim_topic", at="c", topic_name="src/till.py", request_id="first")

    async def place(operation, by=None, **arguments):
        await drop(live, *"abc")
        found = (await call(live, operation, by, at=None, **arguments))["workspace"]
        assert loaded(live) == {found}
        return found

    assert await place("get_memory", id="note-b") == "b"
    assert await place("get_workflow", name="release") == "b"
    assert await place("get_history", id="./src/till.py") == "c"
    assert await place("get_board", "agent-a") == "a"
    assert await place("notify", "stranger", agent_id="agent-c", message="Hello") == "c"
    assert await place("claim_topic", "ana", topic_name="src/till.py", request_id="first") == "c"
    with pytest.raises(Refusal, match="several workspaces: a, b, c"):
        await place("get_memory", id="common")


async def test_commits_that_arrive_while_a_workspace_loads_are_all_found(new_gateway, monkeypatch):
    monkeypatch.setattr(shelf, "ROWS_PER_PAGE", 2)
    async with new_gateway() as live, new_gateway("other") as other:
        for number in range(12):
            await call(other, "remember", id=f"m{number}", content=f"An apple {number}")
            await call(other, "create_task", id=f"t{number}", title=f"A pear {number}")
            await call(other, "update_task", task_id=f"t{number}", status="completed")
        await live.catch_up()
        await drop(live, "shop")
        with live.replica.residence.using("shop"):
            for step, _ in enumerate(live.replica.workspace("shop").load_in_steps()):
                await call(other, "update_memory", id=f"m{step * 5 % 12}", content=f"A plum, word{step}")
                await call(
                    other,
                    "update_task",
                    task_id=f"t{step * 7 % 12}",
                    status=["pending", "completed"][step % 2],
                )
                await live.catch_up()
                await live.replica.checkpoint.flush()
                live.replica.shed(live.replica.workspace("shop"))
        assert step > 20
        for query in ("apple", "plum", "pear", f"word{step}", f"word{step - 9}"):
            ours, theirs = [await call(each, "brain_recall", query=query, limit=50) for each in (live, other)]
            assert ours == theirs


async def test_an_ended_task_that_changes_at_any_step_of_a_load_stays_in_search(live, monkeypatch):
    monkeypatch.setattr(shelf, "ROWS_PER_PAGE", 2)
    for number in range(6):
        await call(live, "create_task", id=f"t{number}", title=f"A pear {number}")
        await call(live, "update_task", task_id=f"t{number}", status="completed")
    shop, comment = live.replica.workspace("shop"), TaskUpdated("t5", comment="One more word")
    for when in count():
        await drop(live, "shop")
        with live.replica.residence.using("shop"):
            for step, _ in enumerate(shop.load_in_steps()):
                if step == when:
                    await live.writer.submit("shop", Job(lambda draft: draft.emit(comment), "ana"))
        assert len(shop.search.digests) == 6, when
        if when > step:
            return


async def test_a_write_that_is_refused_leaves_nothing_in_the_index_of_an_unloaded_workspace(
    live, monkeypatch
):
    await call(live, "remember", id="one", content="A note")
    await drop(live, "shop")

    def refuse(_):
        raise NoRoom("The disk is full.")

    monkeypatch.setattr(live.writer, "_require_room", refuse)
    job = Job(partial(remember, command=Remember(id="two", content="Another")), "ana", is_person=True)
    job.vectors.append(Vector("two", "digest", "none", "chunker", b""))
    with pytest.raises(NoRoom):
        await live.writer.submit("shop", job)
    assert list(live.replica.workspace("shop").search.digests) == ["one"]


async def test_a_workspace_that_is_dropped_before_it_is_embedded_is_not_forgotten(live):
    await call(live, "remember", content="A note")
    await call(live, "brain_recall", query="note")
    live.replica.to_embed.clear()
    await drop(live, "shop")
    assert live.replica.to_embed == {"shop"}


async def test_records_that_lack_vectors_get_them_without_a_call_to_their_workspace(new_gateway, monkeypatch):
    monkeypatch.setattr(replica, "LOADED_AHEAD", 0)
    async with new_gateway("plain") as plain:
        for name in "ab":
            await call(plain, "remember", at=name, content="Backups are kept for thirty days")
        async with new_gateway(model="default", memory=0) as live:
            await call(plain, "remember", at="c", content="Backups are kept for thirty days")
            await live.catch_up()
            await until(lambda: not any(each.unembedded for each in live.replica.workspaces.values()))
            for name in "abc":
                found = await call(live, "brain_recall", at=name, query="when are old copies purged?")
                assert found["results"] and "warnings" not in found


async def test_receipts_go_after_a_day(live):
    await call(live, "claim_topic", topic_name="till", request_id="first")
    await drop(live, "shop")
    for hours, holders in ((23, ["shop"]), (25, [])):
        await live.replica.drop_old_receipts(live.clock.now() + timedelta(hours=hours))
        assert [each.name for each in live.replica.holders("ana\nfirst", [Receipt])] == holders


async def test_workspaces_are_listed_by_pages(live):
    for name in "cab":
        await call(live, "remember", at=name, content="A note")
    pages = [
        await call(live, "list_workspaces", origin=Origin(), limit=2, after=after) for after in ("", "b")
    ]
    assert [([each["name"] for each in page["workspaces"]], page["more"]) for page in pages] == [
        (["a", "b"], True),
        (["c"], False),
    ]
    for name, found in (("b", 1), ("d", 0), ("_system", 0)):
        assert len((await call(live, "list_workspaces", origin=Origin(), name=name))["workspaces"]) == found


async def test_a_search_does_not_wait_for_another_that_reads_global():
    shared = SearchIndex()

    def search():
        with all_current([SearchIndex(), shared]) as contents:
            return len(contents)

    with all_current([SearchIndex(), shared]):
        assert await asyncio.wait_for(asyncio.to_thread(search), 30) == 2


@pytest.mark.parametrize("size", ["500", "lots", "-1GB"])
def test_a_memory_budget_needs_a_unit(size, tmp_path):
    refused = run_fleetlog("serve", "--data", tmp_path, f"--memory={size}")
    assert (refused.returncode, "Give one with its unit" in refused.stderr) == (2, True)


async def test_an_undone_change_of_an_ended_task_during_a_load_leaves_it_in_search(live, monkeypatch):
    monkeypatch.setattr(shelf, "ROWS_PER_PAGE", 2)
    for number in range(6):
        await call(live, "create_task", id=f"t{number}", title=f"A pear {number}")
        await call(live, "update_task", task_id=f"t{number}", status="completed")
    shop = live.replica.workspace("shop")

    def refused(draft):
        draft.emit(TaskUpdated("t5", comment="One more word"))
        raise Refusal("conflict", "No.")

    for when in count():
        await drop(live, "shop")
        with live.replica.residence.using("shop"):
            for step, _ in enumerate(shop.load_in_steps()):
                if step == when:
                    assert (await live.writer.submit("shop", Job(refused, "ana"))).error
        assert len(shop.search.digests) == 6, when
        if when > step:
            return
