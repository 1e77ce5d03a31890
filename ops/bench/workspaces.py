"""Ten thousand workspaces on one gateway. Each figure is also taken at a tenth of the size."""

import asyncio
from dataclasses import dataclass

from ops.bench.large_logs import LARGE, LARGE_MEMORIES, MEMORIES_EACH, many_workspaces, workspace_name
from ops.bench.processes import Server, gateway, processor_seconds, resident_megabytes, share_of_a_core
from ops.bench.report import Report
from ops.bench.setting import Setting
from ops.bench.stats import Timings, elapsed, rounded

WORKSPACES = 10_000
IN_USE = 100
IDLE_SECONDS = 60
SPREAD_OVER = 1_000


@dataclass
class Held:
    ready_seconds: float
    first_calls: Timings
    others: Timings
    megabytes: float
    idle_share: float


async def workspaces(setting: Setting, report: Report) -> None:
    for count in setting.tenth_and_full(WORKSPACES):
        held = await _hold(setting, count)
        report.add(
            f"{count:,} workspaces, {count * MEMORIES_EACH:,} memories, {min(count, IN_USE)} in use",
            f"{held.megabytes:,.0f} MB; ready in {rounded(held.ready_seconds)} s; {held.idle_share:.1%} idle",
            "under 1 GB; 5 s; 2% of a core",
            held.megabytes < 1000 and held.ready_seconds < 5 and held.idle_share < 0.02,
        )
        if held.first_calls.milliseconds:
            report.add(
                f"There, the first search in a workspace of {LARGE_MEMORIES:,}",
                f"{held.first_calls}; another's claims meanwhile {held.others}",
                "under 250 ms, with no stall",
                held.first_calls.median < 250 and held.others.p99 < 50,
            )
    for count in setting.tenth_and_full(SPREAD_OVER):
        together, apart = [await _cost_of_writes(setting, count, over) for over in (1, count)]
        report.add(
            f"{count:,} writes in as many new workspaces, against one",
            f"{rounded(apart)} and {rounded(together)} ms of processor each: {rounded(apart / together)}×",
            "under 2×",
            apart < 2 * together,
        )


async def _hold(setting: Setting, count: int) -> Held:
    data = setting.scratch("fleetlog", copy_of=await many_workspaces(setting, count))
    large, queries = min(LARGE, count // 20), setting.corpus.queries(min(count, IN_USE))
    async with gateway(data) as server:
        for number in range(large, len(queries)):
            await _search(server, number, queries[number])
        first_calls, others = Timings([]), Timings([])
        async with server.agent("other", workspace_name(large)) as other:
            for number in range(large):
                searching = asyncio.create_task(elapsed(_search(server, number, queries[number])))
                while not searching.done():
                    others.milliseconds.append(await elapsed(other.call("claim_topic", topic_name="busy")))
                    await asyncio.sleep(0.01)
                first_calls.milliseconds.append(searching.result())
        await asyncio.sleep(setting.shortened(10))
        idle_share = await share_of_a_core(server.pid, setting.shortened(IDLE_SECONDS))
        return Held(server.ready_seconds, first_calls, others, resident_megabytes(server.pid), idle_share)


async def _search(server: Server, number: int, query: str) -> None:
    async with server.agent("agent", workspace_name(number)) as agent:
        await agent.call("brain_recall", query=query)


async def _cost_of_writes(setting: Setting, writes: int, over: int) -> float:
    """Until history shows them, since the checkpoint's work is part of their cost. In milliseconds."""
    texts = setting.corpus.memories(writes)
    async with gateway(setting.scratch("fleetlog"), "--model", "none") as server, server.agent() as agent:
        await agent.call("remember", content="The first write imports what all later ones use.")
        await agent.call("get_history")
        before = processor_seconds(server.pid)
        for number, text in enumerate(texts):
            await agent.call("remember", content=text, workspace=workspace_name(number % over))
        await agent.call("get_history", workspace=workspace_name(0), limit=1)
        return (processor_seconds(server.pid) - before) * 1000 / writes
