"""The servers under test, each a process of its own on a free port."""

import asyncio
import os
import socket
import sys
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from ops.bench.client import Client, connected
from ops.bench.corpus import BenchError

START_SECONDS_MAX = 900
FLEETLOG = (sys.executable, "-m", "fleetlog")
WORKSPACE = "bench"


@dataclass(frozen=True)
class Server:
    port: int
    pid: int
    ready_seconds: float
    """From its launch until it answered MCP's handshake."""

    def agent(self, name: str = "agent", workspace: str = WORKSPACE) -> AbstractAsyncContextManager[Client]:
        return connected(self.port, f"/mcp?workspace={workspace}&agent={name}")


def resident_megabytes(pid: int) -> float:
    """With the process's children, such as a gateway's NATS server."""
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in (process, *process.children(recursive=True))) / 1e6


def processor_seconds(pid: int) -> float:
    """Of all its threads, and without its children."""
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


async def share_of_a_core(pid: int, seconds: float) -> float:
    """Over the next seconds, with its children."""
    pids = [pid, *(child.pid for child in psutil.Process(pid).children(recursive=True))]
    before = sum(map(processor_seconds, pids))
    await asyncio.sleep(seconds)
    return (sum(map(processor_seconds, pids)) - before) / seconds


def environment(extra: Mapping[str, str] | None = None) -> dict[str, str]:
    """An installed program has its bytecode cached, and none of the caller's own fleetlog settings."""
    dropped = ("PYTHONDONTWRITEBYTECODE", "FLEETLOG_")
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(dropped) or name in ("FLEETLOG_NATS_SERVER", "FLEETLOG_NATS_RELEASES")
    }
    return kept | {"ORT_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_TELEMETRY": "1", **(extra or {})}


@asynccontextmanager
async def serving(
    command: Sequence[str | Path], output: Path, variables: Mapping[str, str] | None = None
) -> AsyncIterator[Server]:
    """Run `command`, whose last argument is to be a port, and wait for it to speak MCP."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    started = time.perf_counter()
    with output.open("w") as file:
        process = await asyncio.create_subprocess_exec(
            *command, str(port), stdout=file, stderr=file, env=environment(variables)
        )
    try:
        async with asyncio.timeout(START_SECONDS_MAX):
            while not await _answers(port):
                if process.returncode is not None:
                    raise BenchError(f"{command[0]} ended as it started:\n{output.read_text()[-1000:]}")
                await asyncio.sleep(0.01)
        yield Server(port, process.pid, time.perf_counter() - started)
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


def gateway(data: Path, *options: str) -> AbstractAsyncContextManager[Server]:
    """`fleetlog serve` as it comes: every write synced, and every call logged."""
    data.mkdir(parents=True, exist_ok=True)
    return serving([*FLEETLOG, "serve", "--data", data, *options, "--port"], data.with_suffix(".output"))


def nats_url(data: Path) -> str:
    return (data / "nats" / "url").read_text().strip()


async def _answers(port: int) -> bool:
    try:
        async with connected(port):
            return True
    except (OSError, BenchError):
        return False
