"""Keeping the memory clean: what has gone stale, what is said twice, and what nobody reads."""

import heapq
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated, Literal

from msgspec import Meta

from mcp_gateway.core.arguments import Arguments, Limit
from mcp_gateway.core.results import Budget, Result, snippet
from mcp_gateway.core.times import rfc3339
from mcp_gateway.memory.context import ORDINARY_TYPES
from mcp_gateway.memory.memories import similar_to
from mcp_gateway.memory.rules.memories import Revised
from mcp_gateway.memory.rules.review import KeepMemory, MergeMemories, keep_memory, merge_memories
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import RECORD_HOME
from mcp_gateway.pipeline.operation import Operation, write
from projections.folds.memories import ALWAYS_IN_CONTEXT, IN_FORCE, Memory
from projections.folds.state import State

Reason = Literal["stale", "twin", "never_read", "captured"]
Days = Annotated[float, Meta(ge=0, le=36500)]

TWIN_COSINE = 0.85
TWINS_SOUGHT_AMONG = 500  # The most recently changed memories, each compared with all the rest.
NEVER_READ_AFTER = timedelta(days=7)
CAPTURED_ORIGIN = "corrections"  # What the hooks give `ingest` as the origin of a correction.
REVIEW_TOKENS = 250_000
TYPES = (*ORDINARY_TYPES, "feedback", *ALWAYS_IN_CONTEXT)


class GetStaleMemories(Arguments, frozen=True, kw_only=True):
    """Memories to check: unused for `days`, expired, or left behind by the code."""

    days: Days = 30
    limit: Limit = 50


class GetReview(GetStaleMemories, frozen=True, kw_only=True):
    """The clean-up queue: stale memories, near twins, and memories that no agent has read. With `new`, the
    corrections that hooks captured and that no one has yet kept or forgotten, newest first."""

    new: bool = False


class StaleMemory(Result, frozen=True):
    id: str
    type: str
    title: str
    snippet: str
    status: str
    reason: str
    last_used_at: datetime | None


class StaleMemories(Result, frozen=True):
    memories: list[StaleMemory]
    more: bool = False


class Twin(Result, frozen=True):
    id: str
    title: str
    content: str
    version: int
    score: float
    type: str
    status: str
    created_by: str
    updated_at: datetime


class ReviewItem(Result, frozen=True):
    id: str
    type: str
    title: str
    content: str
    version: int
    reason: Reason
    detail: str
    status: str
    created_by: str
    updated_at: datetime
    twin: Twin | None = None
    expires: datetime | None = None


class Review(Result, frozen=True):
    items: list[ReviewItem]
    more: bool


def stale(state: State, now: datetime, days: float) -> Iterator[tuple[Memory, str]]:
    """Each stale memory once, with the reason."""
    for kind in TYPES:
        for memory in state.memories.marked_stale(kind):
            yield memory, memory.stale_reason or "marked stale"
    for memory in state.memories.expiring.rising():
        if not memory.expires or memory.expires > now:
            break
        if memory.status == "current":
            yield memory, f"expired at {rfc3339(memory.expires)}"
    cutoff = now - timedelta(days=days)
    for memory in _older_than(state, cutoff):
        used = _last_used_at(state, memory)
        touched = max(memory.updated_at, used or memory.updated_at)
        if touched <= cutoff and not (memory.expires and memory.expires <= now):
            yield memory, f"unused for {(now - touched).days} days"


async def get_stale_memories(call: Call, command: GetStaleMemories) -> StaleMemories:
    await _uses_written(call)
    budget, state = Budget(command.max_tokens), call.state
    found = (
        StaleMemory(
            memory.id,
            memory.type,
            memory.title,
            snippet(memory.content),
            memory.status,
            why,
            _last_used_at(state, memory),
        )
        for memory, why in stale(state, call.now, command.days)
    )
    memories = budget.take(found, command.limit)
    call.warn_of_more(budget, "deal with these, or raise `limit` and `max_tokens`")
    return StaleMemories(memories, budget.more)


async def get_review(call: Call, command: GetReview) -> Review:
    budget = Budget(command.max_tokens or REVIEW_TOKENS)
    if command.new:
        return Review(budget.take(_captured(call.state), command.limit), budget.more)
    await _uses_written(call)
    twins = await _twins(call, command.limit + 1)
    state, now = call.state, call.now
    doubtful = (found for found in stale(state, now, command.days) if not _was_kept_expired(state, found[0]))
    items = [_item(memory, "stale", why) for memory, why in islice(doubtful, command.limit + 1)]
    listed = {item.id for item in (*items, *twins)}
    cutoff = now - min(NEVER_READ_AFTER, timedelta(days=command.days))
    unread = (
        _item(memory, "never_read", f"never read since {memory.created_at:%Y-%m-%d}")
        for memory in _older_than(state, cutoff)
        if memory.created_at <= cutoff and memory.id not in state.memory_uses and memory.id not in listed
    )
    return Review(
        budget.take([*twins, *items, *islice(unread, command.limit + 1)], command.limit), budget.more
    )


def _captured(state: State) -> Iterator[ReviewItem]:
    memories = state.memories.from_origin(CAPTURED_ORIGIN)
    for memory in sorted(memories, key=lambda memory: memory.created_at, reverse=True):
        use = state.memory_uses.get(memory.id)
        if memory.status in IN_FORCE and not (use and use.kept_at):
            yield _item(memory, "captured", f"said to {memory.created_by} on {memory.created_at:%Y-%m-%d}")


def _older_than(state: State, cutoff: datetime) -> Iterator[Memory]:
    """Current memories that are not in every context anyway, oldest first."""
    lists = [state.memories.in_force.rising(kind) for kind in TYPES if kind not in ALWAYS_IN_CONTEXT]
    for memory in heapq.merge(*lists, key=lambda memory: memory.dated):
        if memory.dated > cutoff:
            return
        if memory.status == "current":
            yield memory


def _was_kept_expired(state: State, memory: Memory) -> bool:
    kept_at = use.kept_at if (use := state.memory_uses.get(memory.id)) else None
    return bool(memory.status == "current" and memory.expires and kept_at and kept_at >= memory.expires)


def _last_used_at(state: State, memory: Memory) -> datetime | None:
    return use.last_used_at if (use := state.memory_uses.get(memory.id)) else None


async def _uses_written(call: Call) -> None:
    await call.gateway.bookkeeper.write_now([call.workspace_name])


async def _twins(call: Call, most: int) -> list[ReviewItem]:
    state, items, paired = call.state, [], set[str]()
    recent = dict.fromkeys(
        change.memory_id for change in islice(state.memory_changes.in_order.falling(), TWINS_SOUGHT_AMONG)
    )
    vectors = defaultdict[str, dict[str, bytes]](dict)
    for row in (row for memory_id in recent for row in call.workspace.vectors_of(memory_id)):
        vectors[row.id][row.model] = row.data
    for memory_id in recent:
        if memory_id not in vectors or memory_id in paired:
            continue
        content = state.memories[memory_id].content
        for near in await similar_to(call, content, vectors[memory_id], limit=3, besides=memory_id):
            memory, twin = state.memories[memory_id], state.memories[near.id]
            if near.score >= TWIN_COSINE and twin.id not in paired and _may_be_merged(state, memory, twin):
                paired |= {memory.id, twin.id}
                other = Twin(
                    *(twin.id, twin.title, twin.content, twin.version, near.score),
                    *(twin.type, twin.status, twin.created_by, twin.updated_at),
                )
                items.append(_item(memory, "twin", f"close to [{twin.id}] (cosine {near.score:.2f})", other))
                break
        if len(items) == most:
            break
    return items


def _may_be_merged(state: State, one: Memory, other: Memory) -> bool:
    uses = ((state.memory_uses.get(one.id), other), (state.memory_uses.get(other.id), one))
    kept_apart = any(use and twin.id in use.distinct_from for use, twin in uses)
    return one.status in IN_FORCE and other.status in IN_FORCE and not kept_apart


def _item(memory: Memory, reason: Reason, detail: str, twin: Twin | None = None) -> ReviewItem:
    return ReviewItem(
        memory.id,
        memory.type,
        memory.title,
        memory.content,
        memory.version,
        reason,
        detail,
        memory.status,
        memory.created_by,
        memory.updated_at,
        twin,
        memory.expires,
    )


OPERATIONS = [
    Operation(
        "get_stale_memories",
        GetStaleMemories,
        StaleMemories,
        get_stale_memories,
        scope="read",
        group="memory",
    ),
    Operation("get_review", GetReview, Review, get_review, scope="read"),
    Operation("keep_memory", KeepMemory, Revised, write(keep_memory), scope="write", home=RECORD_HOME),
    Operation(
        "merge_memories",
        MergeMemories,
        Revised,
        write(merge_memories, embed=True),
        scope="write",
        home=RECORD_HOME,
    ),
]
