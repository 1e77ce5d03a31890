"""How long things take to start: a gateway with no data, one with a long log, and a client command."""

import shutil
import subprocess
import time
from pathlib import Path
from statistics import median

from ops.bench.long_log import EVENTS, LONE_EVENTS, lone_events, long_log
from ops.bench.processes import FLEETLOG, WORKSPACE, environment, gateway
from ops.bench.report import Report
from ops.bench.setting import Setting
from ops.bench.stats import Timings, rounded
from projections.replica.replica import INDEX_FOLDER

STARTS = 5
COMMANDS = 20


async def start(setting: Setting, report: Report) -> None:
    ready = []
    for _ in range(min(STARTS, setting.scaled(STARTS))):
        ready.append(await _seconds_to_answer(setting, setting.scratch("fleetlog")))
    report.add("Ready, and a first search answered", f"{rounded(median(ready))} s", "2 s", median(ready) < 2)

    async with gateway(setting.scratch("fleetlog")) as server:
        variables = environment({"FLEETLOG_URL": f"http://127.0.0.1:{server.port}"})
        milliseconds = []
        for query in setting.corpus.queries(setting.scaled(COMMANDS)):
            command = [*FLEETLOG, "recall", "--workspace", WORKSPACE, "--", query]
            started = time.perf_counter()
            subprocess.run(command, env=variables, check=True, capture_output=True)
            milliseconds.append((time.perf_counter() - started) * 1000)
    timings = Timings(milliseconds)
    report.add("A client command, `fleetlog recall`", str(timings), "150 ms", timings.median < 150)


async def replay(setting: Setting, report: Report) -> None:
    for events in setting.tenth_and_full(EVENTS):
        data = _without_projections(setting, await long_log(setting, events))
        rate = events / (replayed := await _seconds_to_answer(setting, data))
        measured = f"{rounded(replayed)} s: {rate:,.0f} a second"
        report.add(f"Replay of {events:,} events", measured, "20,000 a second", rate >= 20_000)
    restarted = await _seconds_to_answer(setting, data)
    shutil.rmtree(data / "projections" / INDEX_FOLDER, ignore_errors=True)  # A tiny index is never saved.
    recovered = await _seconds_to_answer(setting, data)
    ratio = replayed / restarted
    measured = f"{rounded(restarted)} s: {rounded(ratio)}× faster"
    report.add("Restart from the checkpoint", measured, "5×", ratio >= 5)
    report.add("The same without its index file, as after a crash", f"{rounded(recovered)} s")

    events, data = setting.scaled(LONE_EVENTS), _without_projections(setting, await lone_events(setting))
    replayed = await _seconds_to_answer(setting, data)
    measured = f"{rounded(replayed)} s: {events / replayed:,.0f} a second"
    report.add(f"Replay of {events:,} events, each a commit of its own", measured)


def _without_projections(setting: Setting, kept: Path) -> Path:
    data = setting.scratch("fleetlog", copy_of=kept)
    shutil.rmtree(data / "projections")
    return data


async def _seconds_to_answer(setting: Setting, data: Path) -> float:
    """From launch until a search is answered, so that no work can hide behind an early handshake."""
    (query,) = setting.corpus.queries(1)
    started = time.perf_counter()
    async with gateway(data) as server, server.agent() as agent:
        await agent.call("get_context", query=query)
        seconds = time.perf_counter() - started
        # A gateway that stopped reading halfway would be quick too, but cannot write.
        await agent.call("claim_topic", topic_name="after the start")
        return seconds
