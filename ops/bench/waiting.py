"""Agents that wait: for a message or a task, and for their turn at a topic."""

import asyncio
import time
from contextlib import AsyncExitStack

from ops.bench.client import Client, Refused, operate
from ops.bench.processes import WORKSPACE, Server, gateway, processor_seconds, share_of_a_core
from ops.bench.report import Report
from ops.bench.setting import Setting
from ops.bench.stats import rounded

WAITERS = 2_000
PENDING = 1_000
WAIT_SECONDS = 50  # The longest that a call may wait.
WRITES = 1_000
TAKERS = 500


async def waiting(setting: Setting, report: Report) -> None:
    for count in setting.tenth_and_full(WAITERS):
        share, without, among = await _wait(setting, count)
        report.add(
            f"{count:,} waiting agents",
            f"{share:.1%} of a core; another's write {rounded(among)} ms of it, against {rounded(without)}",
            "under 5%; under 2×",
            share < 0.05 and among < 2 * without,
        )
    (few, many), each = setting.tenth_and_full(TAKERS), []
    for count in (few, many):
        served, seconds = await _take_turns(setting, count)
        each.append(seconds * 1000 / count)
        is_in_order = served == list(range(count))
        report.add(
            f"{count} agents take turns on one topic",
            f"{len(served)} served, {'in' if is_in_order else 'out of'} order, {rounded(each[-1])} ms each",
            "all, in order, in linear time",
            is_in_order and each[-1] < 1.5 * each[0],
        )


async def _wait(setting: Setting, count: int) -> tuple[float, float, float]:
    """Half wait for a message, and half for one of the tasks, which are all behind one that is in hand."""
    seconds = max(1, round(setting.shortened(WAIT_SECONDS)))

    async def keep_waiting(agent: Client, number: int) -> None:
        while True:
            await agent.call("claim_task" if number % 2 else "get_inbox", wait_seconds=seconds)

    async with gateway(setting.scratch("fleetlog"), "--model", "none") as server, AsyncExitStack() as stack:
        writer = await stack.enter_async_context(server.agent("writer"))
        await writer.call("create_task", id="first", title="The one that all others wait for")
        await writer.call("claim_task")
        tasks = [
            {"id": f"t{n}", "title": f"Task {n}", "deps": ["first"]} for n in range(setting.scaled(PENDING))
        ]
        for start in range(0, len(tasks), 500):
            await operate(server.port, "ingest", workspace=WORKSPACE, tasks=tasks[start : start + 500])
        without = await _cost_of_a_write(setting, server, writer)
        waits = []
        for number in range(count):
            agent = await stack.enter_async_context(server.agent(f"waiter-{number}"))
            waits.append(asyncio.create_task(keep_waiting(agent, number)))
            stack.callback(waits[-1].cancel)
        await asyncio.sleep(seconds / 5)
        share = await share_of_a_core(server.pid, seconds)  # In which each asks again once.
        among = await _cost_of_a_write(setting, server, writer)
        for failed in filter(asyncio.Task.done, waits):
            failed.result()
        return share, without, among


async def _cost_of_a_write(setting: Setting, server: Server, writer: Client) -> float:
    """Claims, messages and comments on the task in hand, in milliseconds."""
    rounds, before = setting.scaled(WRITES // 3), processor_seconds(server.pid)
    for number in range(rounds):
        await writer.call("claim_topic", topic_name="the writer's own")
        await writer.call("notify", agent_id="writer", message=f"Note {number}")
        await writer.call("update_task", task_id="first", comment=f"Step {number}")
    return (processor_seconds(server.pid) - before) * 1000 / (3 * rounds)


async def _take_turns(setting: Setting, count: int) -> tuple[list[int], float]:
    served = []

    async def take(agent: Client, number: int) -> None:
        try:
            await agent.call("claim_topic", topic_name="deploy", wait_seconds=WAIT_SECONDS)
        except Refused:
            return
        served.append(number)
        await agent.call("release_topic", topic_name="deploy")

    async with gateway(setting.scratch("fleetlog"), "--model", "none") as server, AsyncExitStack() as stack:
        holder = await stack.enter_async_context(server.agent("holder"))
        await holder.call("claim_topic", topic_name="deploy")
        takers = []
        for number in range(count):
            agent = await stack.enter_async_context(server.agent(f"taker-{number}"))
            takers.append(asyncio.create_task(take(agent, number)))
            await asyncio.sleep(0.01)  # So that they arrive in the order of their numbers.
        started = time.perf_counter()
        await holder.call("release_topic", topic_name="deploy")
        await asyncio.gather(*takers)
        return served, time.perf_counter() - started
