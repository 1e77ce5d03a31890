"""Lists to page through: memories by filter and search, and handoff notes."""

import asyncio
import heapq
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from itertools import islice
from operator import attrgetter
from typing import Literal

from eventlog.events.memories import MemoryStatus, MemoryType
from mcp_gateway.core.arguments import Arguments, Count, Limit, Name, Tag, Title
from mcp_gateway.core.results import Result, snippet
from mcp_gateway.core.views import title_from
from mcp_gateway.memory.finding import find_hits
from mcp_gateway.memory.handoffs import HandoffView, handoff_view, latest
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.memories import Memory
from projections.search import RELEVANT

PAGE_MAX = 200
RANKED_MAX = 50
SOURCES_SHOWN = 3


class BrowseMemories(Arguments, frozen=True, kw_only=True):
    """A page of the workspace's own memories. With `query`: the best, then all that hold its text."""

    query: Title | None = None
    type: MemoryType | None = None
    statuses: tuple[MemoryStatus, ...] = ("current", "stale", "proposed")
    tag: Tag | None = None
    by: Name | None = None
    order: Literal["updated_at", "dated"] = "updated_at"
    offset: Count = 0
    limit: Limit = 50


class BrowseHandoffs(Arguments, frozen=True, kw_only=True):
    """A page of handoff notes, newest first. `open` holds each agent's last note, if it left threads open."""

    offset: Count = 0
    limit: Limit = 50


class MemoryRow(Result, frozen=True):
    id: str
    type: MemoryType
    status: MemoryStatus
    title: str
    snippet: str
    tags: tuple[str, ...]
    version: int
    updated_by: str
    updated_at: datetime
    dated: datetime
    code_terms: tuple[str, ...]
    sources: list[str]
    source_count: int
    reason: str | None
    stale_reason: str | None
    created_by: str


class MemoryPage(Result, frozen=True):
    memories: list[MemoryRow]
    total: int
    types: dict[MemoryType, int]  # The total that each type would give, the other filters being as they are.


class HandoffPage(Result, frozen=True):
    handoffs: list[HandoffView]
    open: list[HandoffView]
    total: int


async def browse_memories(call: Call, command: BrowseMemories) -> MemoryPage:
    ranked = await _ranked(call, command) if command.query else []
    # Records never change, so a thread can sift this copy of the list while the gateway goes on writing.
    return await asyncio.to_thread(_page, list(call.state.memories.values()), ranked, command)


async def _ranked(call: Call, command: BrowseMemories) -> list[Memory]:
    memories = call.state.memories
    hits = await find_hits(
        call,
        [call.workspace],
        command.query or "",
        limit=RANKED_MAX,
        accept=lambda document: (
            document.is_memory
            and document.status in command.statuses
            and _is_named(document.by, command.by)
            and _has_tag(document.tags, command.tag)
        ),
    )
    return [memories[hit.document.id] for hit in hits if hit.score >= RELEVANT]


def _page(memories: list[Memory], ranked: list[Memory], command: BrowseMemories) -> MemoryPage:
    found = [memory for memory in memories if memory.status in command.statuses]
    if command.by:
        found = [memory for memory in found if _is_named(memory.created_by, command.by)]
    if command.tag:
        found = [memory for memory in found if _has_tag(memory.tags, command.tag)]
    if command.query:
        text, listed = command.query.casefold(), {memory.id for memory in ranked}
        found = [memory for memory in found if memory.id not in listed and _holds(memory, text)]
    types = Counter(map(attrgetter("type"), (*ranked, *found)))
    if command.type:
        ranked, found = ([m for m in some if m.type == command.type] for some in (ranked, found))
    end = command.offset + min(command.limit, PAGE_MAX)
    # The newest tend to come last, and meeting them first saves the heap most of its work.
    newest = heapq.nlargest(end, reversed(found), key=attrgetter(command.order, "id"))
    page = [*ranked, *newest][command.offset : end]
    return MemoryPage([_row(memory) for memory in page], len(ranked) + len(found), dict(types))


def _is_named(name: str, wanted: str | None) -> bool:
    return not wanted or wanted.casefold() == name.casefold()


def _has_tag(tags: Sequence[str], wanted: str | None) -> bool:
    return not wanted or wanted.casefold() in map(str.casefold, tags)


def _holds(memory: Memory, text: str) -> bool:
    return (
        text in memory.content.casefold() or text in memory.title.casefold() or text == memory.id.casefold()
    )


def _row(memory: Memory) -> MemoryRow:
    reason = (memory.metadata or {}).get("reason")
    return MemoryRow(
        *(memory.id, memory.type, memory.status, memory.title, snippet(_after_title(memory)), memory.tags),
        *(memory.version, memory.updated_by, memory.updated_at, memory.dated, memory.code_terms),
        [snippet(source.ref) for source in memory.sources[:SOURCES_SHOWN]],
        len(memory.sources),
        snippet(reason, 400) if isinstance(reason, str) else None,
        memory.stale_reason,
        memory.created_by,
    )


def _after_title(memory: Memory) -> str:
    text = memory.content.lstrip("# ")
    first_line, _, rest = text.partition("\n")
    is_marked_up_title = title_from(first_line) == memory.title and not memory.title.endswith("…")
    return rest if is_marked_up_title else text.removeprefix(memory.title).lstrip(".:")


async def browse_handoffs(call: Call, command: BrowseHandoffs) -> HandoffPage:
    state = call.state
    page = islice(
        state.handoffs.in_order.falling(), command.offset, command.offset + min(command.limit, PAGE_MAX)
    )
    return HandoffPage(
        [handoff_view(note) for note in page],
        [note for note in latest(state, None) if note.open_threads][:PAGE_MAX],
        state.handoffs.in_order.count(),
    )


OPERATIONS = [
    Operation("browse_memories", BrowseMemories, MemoryPage, browse_memories, scope="read"),
    Operation("browse_handoffs", BrowseHandoffs, HandoffPage, browse_handoffs, scope="read"),
]
