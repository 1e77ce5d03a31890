"""Search and store at 10,000 memories: fleetlog, and then each peer, on the same texts and queries."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from ops.bench.corpus import BenchError
from ops.bench.peers import RESULTS, Answer, Memory, timed_call
from ops.bench.processes import gateway, resident_megabytes
from ops.bench.report import Report, table
from ops.bench.setting import Setting, say
from ops.bench.stats import Timings, rounded
from projections import search

MEMORIES = 10_000
CALLS = 500
WARM_UP_CALLS = 3
SECONDS_MAX = 25  # For one system's searches, and again for its stores.


@dataclass(frozen=True)
class Result:
    name: str
    is_server: bool
    held: int
    search: Timings
    store: Timings
    megabytes: float

    def cells(self) -> tuple[str, ...]:
        calls = f"{len(self.search.milliseconds)}, {len(self.store.milliseconds)}"
        return self.name, f"{self.held:,}", str(self.search), str(self.store), calls, f"{self.megabytes:.0f}"


async def compare(setting: Setting, report: Report) -> None:
    count, calls = setting.scaled(MEMORIES), setting.scaled(CALLS) + WARM_UP_CALLS
    queries, texts = setting.corpus.queries(calls), setting.corpus.fresh(calls)

    async def measure(name: str, is_server: bool, held: int, memory: Memory) -> Result:
        say(f"Measuring {name}")
        if (
            setting.corpus.memories(1)[0][:40]
            not in (await memory.search(setting.corpus.memories(1)[0])).text
        ):
            raise BenchError(f"{name} does not find a memory by its very text, so timing it is no use.")
        searches, stores = await _time(memory.search, queries), await _time(memory.store, texts)
        return Result(name, is_server, held, searches, stores, resident_megabytes(memory.pid))

    data = setting.scratch("fleetlog", copy_of=await setting.memories(count))
    async with gateway(data) as server, server.agent() as agent:
        memory = Memory(
            server.pid,
            lambda text: timed_call(agent, "remember", content=text),
            lambda query: timed_call(agent, "brain_recall", query=query, limit=RESULTS),
        )
        ours = await measure("fleetlog", True, count, memory)
    _report_own_share(report, ours.search, queries[WARM_UP_CALLS:])
    theirs = []
    for peer in setting.peers:
        data, held = await setting.peer_memories(peer, count)
        async with peer.open(data) as memory:
            theirs.append(await measure(peer.name, peer.is_server, held, memory))

    def add(
        what: str, times: Callable[[Result], Timings], rivals: list[Result], whom: str, goal: int
    ) -> None:
        if rival := min(rivals, key=lambda result: times(result).median, default=None):
            ratio = times(rival).median / times(ours).median
            measured = f"{rounded(ratio)}× faster than {rival.name}"
            report.add(f"{what}, at {count:,} memories", measured, f"{goal}× {whom}", ratio >= goal)

    servers, libraries = ([each for each in theirs if each.is_server is kind] for kind in (True, False))
    add("Search", lambda result: result.search, theirs, "the fastest peer", 7)
    add("Store", lambda result: result.store, servers, "the fastest peer server", 8)
    add("Store", lambda result: result.store, libraries, "mem0 as a library", 3)
    header = ("", "Memories", "Search", "Store", "Calls timed", "Resident MB")
    report.tables.append(table(header, (result.cells() for result in (ours, *theirs))))


def _report_own_share(report: Report, searches: Timings, queries: list[str]) -> None:
    embedder = search.load_embedder(None, say)
    for cores, model in (("one core", embedder), ("two, as in the gateway", search.hurried(embedder))):
        bare = []
        for query in queries[: len(searches.milliseconds)]:
            started = time.perf_counter()
            model.encode(query)
            bare.append((time.perf_counter() - started) * 1000)
        own = Timings([whole - part for whole, part in zip(searches.milliseconds, bare, strict=True)])
        measured = f"{rounded(own.median)} ms, beside the model's {rounded(Timings(bare).median)}"
        report.add(f"A search, less the bare model on {cores}", measured, "under 2.5 ms", own.median < 2.5)


async def _time(call: Callable[[str], Awaitable[Answer]], inputs: list[str]) -> Timings:
    for text in inputs[:WARM_UP_CALLS]:
        await call(text)
    milliseconds: list[float] = []
    for text in inputs[WARM_UP_CALLS:]:
        milliseconds.append((await call(text)).milliseconds)
        if sum(milliseconds) > SECONDS_MAX * 1000:
            break
    return Timings(milliseconds)
