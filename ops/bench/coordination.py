"""Claims and task updates: one at a time against their floor, and from a whole fleet at once."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import AsyncExitStack
from itertools import count
from pathlib import Path

import nats

from ops.bench.client import Client
from ops.bench.processes import Server, gateway, nats_url, serving
from ops.bench.report import Report
from ops.bench.setting import Setting
from ops.bench.stats import Timings, elapsed, rounded

CLAIMS = 2_000
AGENTS = 64
FLEET_SECONDS = 8
COMMIT_BYTES = 600  # About those of a claim.
TOPICS_EACH = 50

Step = Callable[[int], Awaitable[object]]


def empty_call(agent: Client) -> Awaitable[object]:
    return agent.request("ping", {})


async def coordination(setting: Setting, report: Report) -> None:
    data = setting.scratch("fleetlog")
    seconds = setting.shortened(FLEET_SECONDS)
    async with gateway(data) as server:
        await _one_at_a_time(setting, report, server, data)

        (empty,) = await fleet([server], _pinging, "empty", seconds=seconds)
        (writes,) = await fleet([server], working, "alone", seconds=seconds)
        report.add(
            f"Claims and task updates, {AGENTS} agents",
            f"{writes:,.0f} a second: {writes / empty:.0%} of {empty:,.0f} empty calls",
            "50%",
            writes / empty >= 0.5,
        )
        async with gateway(setting.scratch("second"), "--nats", nats_url(data)) as second:
            rates = await fleet([server, second], working, "shared", seconds=seconds)
        share = min(rates) / sum(rates)
        report.add(
            "The same through two gateways",
            f"{rates[0]:,.0f} and {rates[1]:,.0f} a second: the slower has {share:.0%}",
            "a sixth",
            share >= 1 / 6,
        )
    command = [sys.executable, "-P", str(Path(__file__).with_name("empty_server.py"))]
    async with serving(command, data / "empty.output") as bare:
        (plain,) = await fleet([bare], _calling_nothing, "empty", seconds=seconds / 2)
    report.add(
        "Empty tool calls to a bare server on the MCP SDK",
        f"{plain:,.0f} a second: fleetlog's writes run at {writes / plain:.0%} of that",
    )


async def _one_at_a_time(setting: Setting, report: Report, server: Server, data: Path) -> None:
    """Empty calls, bare appends and claims take turns, so that a slow spell of the disk hits them alike."""
    empty, append, claim = Timings([]), Timings([]), Timings([])
    async with server.agent() as agent, await nats.connect(nats_url(data)) as log:
        stream = log.jetstream()
        await stream.add_stream(name="BARE", subjects=["bare"])
        for number in range(setting.scaled(CLAIMS)):
            empty.milliseconds.append(await elapsed(empty_call(agent)))
            append.milliseconds.append(await elapsed(stream.publish("bare", bytes(COMMIT_BYTES))))
            claim.milliseconds.append(await elapsed(agent.call("claim_topic", topic_name=f"topic-{number}")))
    ratio = claim.median / (empty.median + append.median)
    report.add("An empty MCP call; a bare synced append", f"{empty}; {append}")
    report.add("`claim_topic`", f"{claim}: {rounded(ratio)}× their sum", "under 2×", ratio < 2)


async def _pinging(agent: Client, _: str) -> Step:
    return lambda _: empty_call(agent)


async def _calling_nothing(agent: Client, _: str) -> Step:
    return lambda _: agent.call("nothing")


async def working(agent: Client, name: str) -> Step:
    """An agent's round: claim a file, start its task, hand the task back, release the file."""
    task_id = (await agent.call("create_task", title=f"The work of {name}"))["id"]

    def step(number: int) -> Awaitable[object]:
        topic = f"src/{name}/module_{number // 4 % TOPICS_EACH}.py"
        match number % 4:
            case 0:
                return agent.call("claim_topic", topic_name=topic)
            case 1:
                return agent.call("update_task", task_id=task_id, status="in_progress")
            case 2:
                return agent.call("update_task", task_id=task_id, status="pending")
        return agent.call("release_topic", topic_name=topic)

    return step


async def fleet(
    servers: Sequence[Server],
    prepare: Callable[[Client, str], Awaitable[Step]],
    name: str,
    *,
    seconds: float = float("inf"),
    calls: float = float("inf"),
) -> list[float]:
    """Each server's calls a second, from agents that each call again as soon as they are answered."""
    done = [0] * len(servers)

    async def keep_calling(place: int, step: Step) -> None:
        for number in count():
            if time.perf_counter() - started > seconds or sum(done) >= calls:
                return
            await step(number)
            done[place] += 1

    async with AsyncExitStack() as connections:
        steps = []
        for number in range(AGENTS):
            place, agent_name = number % len(servers), f"{name}-{number}"
            agent = await connections.enter_async_context(servers[place].agent(agent_name))
            steps.append((place, await prepare(agent, agent_name)))
        started = time.perf_counter()
        await asyncio.gather(*(keep_calling(*each) for each in steps))
        return [each / (time.perf_counter() - started) for each in done]
