"""A workspace after years of work, beside one with a tenth of that past."""

from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial

from ops.bench.client import Client, Json, operate
from ops.bench.large_logs import years_of_work
from ops.bench.processes import WORKSPACE, Server, gateway, resident_megabytes
from ops.bench.report import Report, table
from ops.bench.setting import Setting
from ops.bench.stats import Timings, elapsed, rounded

AGENTS = 20_000
ROUNDS = 100


async def years(setting: Setting, report: Report) -> None:
    sizes = setting.tenth_and_full(AGENTS)
    folders = [setting.scratch(f"years-{n}", copy_of=await years_of_work(setting, n)) for n in sizes]
    timings: list[defaultdict[str, Timings]] = [defaultdict(lambda: Timings([])) for _ in sizes]
    async with AsyncExitStack() as stack:
        servers = [await stack.enter_async_context(gateway(data, "--model", "none")) for data in folders]
        # The two take turns, so that a slow spell of the machine hits them alike. The first round loads them.
        for number, text in enumerate(setting.corpus.fresh(setting.scaled(ROUNDS) + 1)):
            for server, timed in zip(servers, timings, strict=True):
                async with server.agent(f"new-{number}") as agent:
                    for name, call in _conversation(server, agent, number, text).items():
                        milliseconds = await elapsed(call())
                        timed[name].milliseconds.extend([milliseconds] * bool(number))
        less, more = (resident_megabytes(server.pid) for server in servers)
    few, many = timings
    ratios = {name: many[name].median / few[name].median for name in few}
    over = [name for name, ratio in ratios.items() if ratio >= 1.5]
    report.add(
        f"{sizes[1]:,} ended agents and {10 * sizes[1]:,} ended records, against a tenth",
        f"{len(ratios) - len(over)} of {len(ratios)} calls under 1.5×; {more:,.0f} against {less:,.0f} MB",
        "every common call, and memory, under 1.5×",
        not over and more < 1.5 * less,
    )
    rows = ([f"`{name}`", str(few[name]), str(many[name]), f"{rounded(ratios[name])}×"] for name in ratios)
    report.tables.append(table(("Call", f"{sizes[0]:,} agents", f"{sizes[1]:,} agents", "Growth"), rows))


def _conversation(
    server: Server, agent: Client, number: int, text: str
) -> dict[str, Callable[[], Awaitable[Json]]]:
    def tool(name: str, /, **arguments: object) -> Callable[[], Awaitable[Json]]:
        return partial(agent.call, name, **arguments)

    def route(name: str, /, **arguments: object) -> Callable[[], Awaitable[Json]]:
        return partial(operate, server.port, name, workspace=WORKSPACE, agent_id=f"new-{number}", **arguments)

    query, task_id, file = " ".join(text.split()[:10]), f"new-{number}", f"src/shared_{number % 100}.py"
    return {
        "start_agent": route("start_agent", conversation="only"),
        "get_context": tool("get_context", query=query),
        "get_delta": tool("get_delta"),
        "get_inbox": tool("get_inbox"),
        "get_board": tool("get_board"),
        "brain_recall": tool("brain_recall", query=query),
        "remember": tool("remember", content=text),
        "create_task": tool("create_task", id=task_id, title=text[:60], deps=["task-0-0"]),
        "get_tasks": tool("get_tasks"),
        "get_tasks, by tag": tool("get_tasks", tags=["area-1"], limit=20),
        "claim_task": tool("claim_task"),
        "claim_topic": tool("claim_topic", topic_name=file),
        "post_to_board": tool("post_to_board", kind="editing", files=[file]),
        "check_in": route("check_in", news=True),
        "notify, a new name": tool("notify", agent_id=f"nobody-{number}", message=text),
        "release_topic": tool("release_topic", topic_name=file),
        "update_task": tool("update_task", task_id=task_id, status="completed"),
        "list_agents": route("list_agents"),
        "get_status": route("get_status"),
        "get_task_board": route("get_task_board"),
        "get_history": tool("get_history", id=task_id),
        "end_agent": route("end_agent"),
    }
