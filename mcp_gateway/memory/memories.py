"""The tools that write memories, and the look for near twins that follows a store."""

import asyncio
from collections.abc import Coroutine, Mapping
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from eventlog.events.memories import (
    MemoryType,
)
from mcp_gateway.core.arguments import (
    Command,
    Text,
)
from mcp_gateway.memory.rules.memories import (
    Forget,
    Remember,
    Remembered,
    Revised,
    Similar,
    UpdateMemory,
    forget,
    remember,
    update_memory,
)
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import CHANGE_HOME
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.memories import LIVE

SIMILAR_COSINE = 0.8
TWINS_LISTED = 5


class BrainRemember(Command, frozen=True, kw_only=True):
    """Short form of `remember`, for a correction or a decision."""

    text: Text
    kind: Annotated[MemoryType, Meta(extra={"advertised": ("fact", "correction", "decision")})] = "fact"


async def similar_to(
    call: Call,
    text: str,
    vectors: Mapping[str, bytes],
    *,
    limit: int,
    besides: str | None = None,
    by_title: bool = False,
) -> list[Similar]:
    found = await call.gateway.semantics.similar(
        call.workspace,
        text,
        vectors,
        limit=limit,
        accept=lambda document: document.status in LIVE and document.id != besides,
        by_title=by_title,
    )
    return [Similar(document.id, document.title, round(min(score, 1), 4)) for document, score in found]


async def remember_and_compare(call: Call, command: Remember) -> Remembered:
    def look() -> Coroutine[None, None, list[Similar]]:
        return similar_to(call, command.content, call.vectors, limit=TWINS_LISTED + 1)

    def look_early() -> None:
        if call.vectors:
            early.append((len(call.state.memory_changes), asyncio.create_task(look())))

    early: list[tuple[int, asyncio.Task[list[Similar]]]] = []
    remembered = await call.write(remember, command, embed=True, meanwhile=look_early)
    if not call.gateway.models.embedder:
        call.warn("Semantic search is off, as no embedding model is loaded: near twins are not looked for.")
    # Another agent may have stored a twin in the same moment, which only a later look can find.
    is_only_change = early and len(call.state.memory_changes) == early[0][0] + 1
    close = await (early[0][1] if is_only_change else look())
    twins = [twin for twin in close if twin.score >= SIMILAR_COSINE and twin.id != remembered.id]
    return replace(remembered, similar=twins[:TWINS_LISTED])


async def brain_remember(call: Call, command: BrainRemember) -> Remembered:
    return await remember_and_compare(call, Remember(content=command.text, type=command.kind))


_WRITES: dict[str, Any] = {"scope": "write", "group": "memory"}
OPERATIONS = [
    Operation("remember", Remember, Remembered, remember_and_compare, **_WRITES),
    Operation("brain_remember", BrainRemember, Remembered, brain_remember, **_WRITES),
    Operation(
        "update_memory", UpdateMemory, Revised, write(update_memory, embed=True), home=CHANGE_HOME, **_WRITES
    ),
    Operation("forget", Forget, Revised, write(forget), home=CHANGE_HOME, destructive=True, **_WRITES),
]
