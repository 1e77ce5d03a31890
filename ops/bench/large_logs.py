"""Logs of many workspaces, and of years of work. They are appended directly, since calls would take hours."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import nats
from msgspec.structs import replace

from eventlog.embedded import EmbeddedServer
from eventlog.events.event import Event
from eventlog.events.memories import MemoryStored
from eventlog.format.commits import (
    Head,
    Request,
    Stamp,
    Vector,
    decode_commit,
    decode_event,
    encode,
    encode_event,
    extend,
    new_commit,
)
from eventlog.jetstream.reading import read_all
from eventlog.jetstream.stream import Stream
from mcp_gateway.agents.rules.lifecycle import EndAgent, StartAgent, end_agent, start_agent
from mcp_gateway.coordination.rules.board import PostToBoard, post_to_board
from mcp_gateway.coordination.rules.claims import ClaimTopic, claim_topic
from mcp_gateway.coordination.rules.messages import Notify, notify
from mcp_gateway.core.draft import Draft
from mcp_gateway.work.rules.leases import ClaimTask, claim_task
from mcp_gateway.work.rules.tasks import CreateTask, UpdateTask, create_task, update_task
from ops.bench.processes import WORKSPACE, gateway
from ops.bench.setting import Setting, say
from projections.folds.state import State

DISTINCT_MEMORIES = 10_000
LARGE, LARGE_MEMORIES = 20, 1_000
MEMORIES_EACH = 100  # On average.
MEMORIES_PER_COMMIT = 10
APPENDS_AT_ONCE = 50
AGENT_EVERY = timedelta(hours=1)
TAGS = 50


class Appender:
    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        self._ends: defaultdict[str, tuple[Head, int]] = defaultdict(lambda: (Head(), 0))

    def last_n(self, workspace: str) -> int:
        return self._ends[workspace][0].n

    async def append(
        self, workspace: str, events: Sequence[tuple[Event, Stamp]], vectors: Sequence[Vector] = ()
    ) -> None:
        head, sequence = self._ends[workspace]
        stored = [encode_event(*each, Request(os.urandom(8).hex(), "")) for each in events]
        commit = encode(new_commit(self._stream.log_id, workspace, head, stored, list(vectors)))
        deadline = time.monotonic() + 60
        sequence = await self._stream.append(workspace, commit, after=sequence, deadline=deadline)
        self._ends[workspace] = extend(head, map(decode_event, stored)), sequence


@asynccontextmanager
async def _log_in(data: Path) -> AsyncIterator[Stream]:
    async with EmbeddedServer(data / "nats", progress=say) as log, await nats.connect(log.url) as client:
        yield await Stream.open(client)


def workspace_name(number: int) -> str:
    """The first `LARGE` are the large ones."""
    return f"team-{number:05}"


async def many_workspaces(setting: Setting, count: int) -> Path:
    """Their commits take turns, so no workspace's records lie together. Texts and vectors are repeated."""
    source = await setting.memories(setting.scaled(DISTINCT_MEMORIES))

    async def fill(data: Path) -> None:
        memories = await _memories_in(setting.scratch("source", copy_of=source))
        large = min(LARGE, count // 20)
        small = (count * MEMORIES_EACH - large * LARGE_MEMORIES) / (count - large)
        left = [LARGE_MEMORIES] * large + [
            int((n + 1) * small) - int(n * small) for n in range(count - large)
        ]
        supplies = [islice(cycle(memories), n * 37 % len(memories), None) for n in range(count)]
        began = datetime.now(UTC) - timedelta(days=30)

        async def add_some(appender: Appender, number: int) -> None:
            some = list(islice(supplies[number], min(left[number], MEMORIES_PER_COMMIT)))
            left[number] -= len(some)
            first = appender.last_n(name := workspace_name(number)) + 1
            at = began + timedelta(seconds=number)  # So the large ones are not those loaded ahead at a start.
            events = [(event, Stamp(n, at, "loader")) for n, (event, _) in enumerate(some, first)]
            await appender.append(name, events, [vector for _, vector in some])

        async with _log_in(data) as stream:
            appender = Appender(stream)
            while unfinished := [number for number in range(count) if left[number]]:
                for start in range(0, len(unfinished), APPENDS_AT_ONCE):
                    await asyncio.gather(
                        *(add_some(appender, n) for n in unfinished[start:][:APPENDS_AT_ONCE])
                    )
        async with gateway(data):
            pass

    return await setting.kept(f"workspaces-{count}", fill)


async def repeated_memories(setting: Setting, count: int) -> Path:
    """One workspace. Past the first 10,000, texts and vectors are repeated under new ids."""
    source = await setting.memories(setting.scaled(DISTINCT_MEMORIES))

    async def fill(data: Path) -> None:
        supply = cycle(await _memories_in(setting.scratch("source", copy_of=source)))
        async with _log_in(data) as stream:
            appender, now = Appender(stream), datetime.now(UTC)
            for first in range(1, count + 1, MEMORIES_PER_COMMIT):
                some = list(
                    zip(range(first, min(first + MEMORIES_PER_COMMIT, count + 1)), supply, strict=False)
                )
                events = [(replace(event, id=f"m{n}"), Stamp(n, now, "loader")) for n, (event, _) in some]
                await appender.append(WORKSPACE, events, [replace(v, id=f"m{n}") for n, (_, v) in some])

    return await setting.kept(f"repeated-{count}", fill)


async def _memories_in(data: Path) -> list[tuple[MemoryStored, Vector]]:
    events, vectors = list[Event](), dict[str, Vector]()
    async with _log_in(data) as stream:
        async for message in read_all(stream):
            commit = decode_commit(message.data)
            events += [each.event for each in map(decode_event, commit.events)]
            vectors |= {vector.id: vector for vector in commit.vectors}
    return [(event, vectors[event.id]) for event in events if isinstance(event, MemoryStored)]


async def years_of_work(setting: Setting, agents: int) -> Path:
    """Each agent leaves ten ended records, by the real rules. Texts are repeated, and have no vectors."""

    async def fill(data: Path) -> None:
        state, texts = State(WORKSPACE), cycle(setting.corpus.memories(setting.scaled(DISTINCT_MEMORIES)))
        began = datetime.now(UTC) - AGENT_EVERY * agents
        async with _log_in(data) as stream:
            appender = Appender(stream)
            for number in range(agents):
                now = began + AGENT_EVERY * number
                draft = Draft(state, State("global"), f"past-{number}", False, now, str(number))
                for rule, command in _conversation(number, texts):
                    rule(draft, command)
                await appender.append(WORKSPACE, draft.events)
        async with gateway(data, "--model", "none"):
            pass

    return await setting.kept(f"years-{agents}", fill)


def _conversation(
    number: int, texts: Iterator[str]
) -> Iterator[tuple[Callable[[Draft, Any], object], object]]:
    """Three tasks, three messages, two claims and two posts. Its end releases and closes the last four."""
    yield start_agent, StartAgent(conversation="only")
    for part in range(3):
        task_id, text = f"task-{number}-{part}", next(texts)
        yield create_task, CreateTask(id=task_id, title=text[:60], tags=(f"area-{number % TAGS}",))
        yield claim_task, ClaimTask(task_id=task_id)
        yield update_task, UpdateTask(task_id=task_id, status="completed", comment=text)
        yield notify, Notify(agent_id=f"past-{number - 1}" if part else "*", message=next(texts))
    for part in range(2):
        yield claim_topic, ClaimTopic(topic_name=f"src/module_{number}_{part}.py")
        yield post_to_board, PostToBoard(kind="editing", files=(f"src/shared_{(number + part) % 100}.py",))
    yield end_agent, EndAgent()
