"""The tools that write memories, and the look for near twins that follows a store."""

from collections.abc import Mapping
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
    call: Call, text: str, vectors: Mapping[str, bytes], *, limit: int, besides: str | None = None
) -> list[Similar]:
    """For the text of the memory `besides`, its twins. For any other text, titles count too."""
    found = await call.gateway.semantics.similar(
        call.workspace,
        text,
        vectors,
        limit=limit,
        accept=lambda document: document.status in LIVE and document.id != besides,
        by_title=besides is None,
    )
    return [Similar(document.id, document.title, round(min(score, 1), 4)) for document, score in found]


async def remember_and_compare(call: Call, command: Remember) -> Remembered:
    remembered = await call.write(remember, command, embed=True)
    if not call.gateway.semantics.embedder:
        call.warn("Semantic search is off, as no embedding model is loaded: near twins are not looked for.")
    close = await similar_to(call, command.content, call.vectors, limit=TWINS_LISTED, besides=remembered.id)
    return replace(remembered, similar=[twin for twin in close if twin.score >= SIMILAR_COSINE])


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
