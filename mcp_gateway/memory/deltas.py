"""What changed in the memory since an agent last looked."""

import heapq
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import partial
from typing import Literal

import msgspec
from msgspec import Struct

from eventlog.events.agents import DeltaRead
from eventlog.format.names import GLOBAL
from mcp_gateway.core.arguments import Arguments, Limit, Note
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Budget, Result, snippet
from mcp_gateway.memory.rules.deltas import Span, moves_on, note_first_position, note_position, position_of
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.agents import DeltaPosition
from projections.folds.memories import Memory, MemoryChange
from projections.folds.state import State

FIRST_LOOK_BACK = timedelta(days=7)
CHANGES_MAX = 1000
ENDING_LENGTH = 100
UNSEEN = (None, "forgotten", "rejected")
SUMMARY_MARGIN = "x" * 120  # Room for what later changes to the same memory add to its summary.


class GetDelta(Arguments, frozen=True, kw_only=True):
    """The memories created, updated or deleted since your last call, a `cursor`, or `since` (such as 2h)."""

    since: datetime | None = None
    cursor: Note | None = None
    limit: Limit = 100


class Change(Result, frozen=True):
    id: str
    change: Literal["created", "updated", "deleted"]
    type: str
    title: str
    summary: str
    by: str
    at: datetime
    workspace: str


class Delta(Result, frozen=True):
    changes: list[Change]
    cursor: str
    more: bool


class Bookmark(Struct, frozen=True, array_like=True):
    """A place in one workspace's log. The time keeps it right even if an older store is put back."""

    n: int
    at: datetime | None = None

    def is_before(self, change: MemoryChange) -> bool:
        return change.n > self.n or (self.at is not None and change.at > self.at)


Bookmarks = dict[str, Bookmark]


def cursor_at_head(call: Call) -> str:
    return _encoded(
        {space.name: _bookmark_at(space.state.memory_changes.in_order.last()) for space in call.in_view}
    )


def begin_at_arrival(call: Call) -> None:
    """An agent's start sums up the past, so its first delta need only begin where the agent first came."""
    if position_of(call.state, call.agent, call.borrowing_token):
        return
    arrived = known.first_seen_at if (known := call.state.agents.get(call.agent)) else call.now
    states = {workspace.name: workspace.state for workspace in call.in_view}
    bookmarks = _bookmarks_before(max(arrived, call.now - FIRST_LOOK_BACK), states)
    call.note(partial(note_first_position, _as_read(call, bookmarks)))


def has_missed_changes(call: Call) -> bool:
    """Whether others have changed a memory since the agent's position. A start gives the rules anyway."""
    if not (position := position_of(call.state, call.agent, call.borrowing_token)):
        return False
    states = {workspace.name: workspace.state for workspace in call.in_view}
    return any(
        change.by != call.agent and not states[name].memories[change.memory_id].is_always_given
        for name, bookmark in _bookmarks_at(call, position, states).items()
        for _, change in _after(states[name], bookmark)
    )


async def get_delta(call: Call, command: GetDelta) -> Delta:
    await call.notes_settled()
    states = {workspace.name: workspace.state for workspace in call.in_view}
    first_time = await call.first_note(Span, call.workspace_name)
    bookmarks = _bookmarks_at(call, first_time.began, states) if first_time else _start(call, command, states)
    ends = _numbers(call, first_time.ended) if first_time else {name: states[name].n for name in states}
    budget = Budget(command.max_tokens)
    began = _as_read(call, bookmarks)
    trails: dict[tuple[str, str], list[MemoryChange]] = {}
    for name, change in heapq.merge(
        *(_after(states[name], bookmarks[name]) for name in states), key=lambda found: found[1].at
    ):
        if (
            change.n > ends[name]
        ):  # A repeat gives what the lost reply gave, and leaves the rest for the next.
            more = True
            break
        key = name, change.memory_id
        if key not in trails:
            fits = budget.admits([_net(states[name], [change]), SUMMARY_MARGIN]) or not trails
            if not fits or len(trails) == min(command.limit, CHANGES_MAX):
                more = True
                break
        trails.setdefault(key, []).append(change)
        bookmarks[name] = _bookmark_at(change)
    else:
        more = False
    span = Span(began, _as_read(call, bookmarks))
    if moves_on(call.state, call.agent, span) and not await call.origin.hung_up():
        call.note(partial(note_position, span), for_retry=True)
    if more:
        call.warn("There is more: call again with this `cursor`.")
    changes = [net for (name, _), trail in trails.items() if (net := _net(states[name], trail))]
    call.note_shown(call.glimpse(net.workspace, net.id) for net in changes if net.change != "deleted")
    return Delta(changes, _encoded(bookmarks), more)


def _bookmark_at(change: MemoryChange | None) -> Bookmark:
    return Bookmark(change.n, change.at) if change else Bookmark(0)


def _start(call: Call, command: GetDelta, states: dict[str, State]) -> Bookmarks:
    if command.cursor:
        return _decoded(command.cursor, states)
    if not command.since and (position := position_of(call.state, call.agent, call.borrowing_token)):
        return _bookmarks_at(call, position, states)
    return _bookmarks_before(command.since or call.now - FIRST_LOOK_BACK, states)


def _bookmarks_before(since: datetime, states: dict[str, State]) -> Bookmarks:
    def just_before(state: State) -> Bookmark:
        first = next(state.memory_changes.in_order.rising_from(lambda change: change.at >= since), None)
        return _bookmark_at(
            next(state.memory_changes.in_order.falling(below=first.n if first else None), None)
        )

    return {name: just_before(state) for name, state in states.items()}


def _numbers(call: Call, position: DeltaPosition | DeltaRead) -> dict[str, int]:
    return {GLOBAL: position.through_global, call.workspace_name: position.through}


def _bookmarks_at(call: Call, position: DeltaPosition | DeltaRead, states: dict[str, State]) -> Bookmarks:
    return {
        name: Bookmark(n, getattr(states[name].memory_changes.get(n), "at", None))
        for name, n in _numbers(call, position).items()
    }


def _after(state: State, bookmark: Bookmark) -> Iterator[tuple[str, MemoryChange]]:
    return ((state.name, change) for change in state.memory_changes.in_order.rising_from(bookmark.is_before))


def _net(state: State, trail: list[MemoryChange]) -> Change | None:
    first, last = trail[0], trail[-1]
    memory = state.memories[last.memory_id]
    was_seen, is_seen = first.status_before not in UNSEEN, last.status not in UNSEEN
    if not (was_seen or is_seen):
        return None
    text = "" if memory.forgotten else snippet(memory.content)
    change: Literal["created", "updated", "deleted"]
    if not is_seen:
        change, summary = "deleted", f"It is {last.status}."
    elif not was_seen:
        change, summary = "created", text if last.status == "current" else f"({last.status}) {text}"
    else:
        change, summary = "updated", _what_changed(memory, trail, text)
    return Change(memory.id, change, memory.type, memory.title, summary, last.by, last.at, state.name)


def _what_changed(memory: Memory, trail: list[MemoryChange], opening: str) -> str:
    fields = dict.fromkeys(
        name for step in trail for name in step.fields if name not in ("imported", "superseded_by")
    )
    sentences = [f"Changed {', '.join(fields) or 'its source'}."]
    if "status" in fields:
        sentences.append(
            f"It is superseded by [{memory.superseded_by}]."
            if memory.superseded_by
            else f"It is {trail[-1].status}."
        )
    sentences.append(f"Now: {opening}")
    if "content" in fields and opening.endswith("…"):  # What was appended is at the end.
        sentences.append(f"It ends: …{memory.content[-ENDING_LENGTH:]}")
    return " ".join(sentences)


def _as_read(call: Call, bookmarks: Bookmarks) -> DeltaRead:
    return DeltaRead(bookmarks[call.workspace_name].n, bookmarks[GLOBAL].n, call.borrowing_token)


def _encoded(bookmarks: Bookmarks) -> str:
    return urlsafe_b64encode(msgspec.msgpack.encode(bookmarks, order="sorted")).decode().rstrip("=")


def _decoded(cursor: str, states: dict[str, State]) -> Bookmarks:
    try:
        bookmarks = msgspec.msgpack.decode(urlsafe_b64decode(cursor.strip() + "=="), type=Bookmarks)
    except (ValueError, msgspec.DecodeError):
        bookmarks = {}
    if bookmarks.keys() != states.keys() or any(
        bookmark.at and not bookmark.at.tzinfo for bookmark in bookmarks.values()
    ):
        raise Refusal(
            "invalid", "That `cursor` is not one of this workspace's. Pass it as you got it, or use `since`."
        )
    return bookmarks


OPERATIONS = [Operation("get_delta", GetDelta, Delta, get_delta, scope="read", group="memory")]
