"""What an agent reads at the start of a run: every rule, and the memories that bear on its work."""

import heapq
from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import Annotated, get_args

from msgspec.structs import replace

from eventlog.events.memories import MemoryType
from mcp_gateway.core.arguments import Arguments, Files, Limit, Score, Text, described
from mcp_gateway.core.results import Budget, Result, clipped
from mcp_gateway.core.times import age_days
from mcp_gateway.core.views import MemoryView, as_of_now
from mcp_gateway.memory import deltas, handoffs
from mcp_gateway.memory.brain import project_summary
from mcp_gateway.memory.finding import find_hits, tied_to
from mcp_gateway.memory.handoffs import HandoffView
from mcp_gateway.memory.held_files import files_named, holds_by_others
from mcp_gateway.memory.rules import links
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.handoffs import Handoff
from projections.folds.memories import ALWAYS_IN_CONTEXT, IN_FORCE, Memory
from projections.folds.state import Openable, State
from projections.search import RELEVANT, Document

MEMORIES = 10
MEMORIES_MAX = 200
LINKED_MEMORIES = 5
HANDOFFS = 6
HANDOFFS_BY_QUERY = 3
CONTENT_LENGTH = 4000
HANDOFF_LENGTH = 1000
NOTE_FILES = 10
PROFILE_LINES = 300
ORDINARY_TYPES = [kind for kind in get_args(MemoryType) if kind not in (*ALWAYS_IN_CONTEXT, "feedback")]


class GetContext(Arguments, frozen=True, kw_only=True):
    """Call this first, unless a hook says you are briefed. Gives every rule, the user's profile, and the
    memories and handoffs that bear on `query`."""

    query: Annotated[Text, described("What you are about to do")] | None = None
    files: Files = ()
    limit: Limit | None = None
    max_tokens: Limit | None = None
    min_score: Score = RELEVANT


class Context(Result, frozen=True):
    rules: list[MemoryView]
    profile: list[MemoryView]
    memories: list[MemoryView]
    handoffs: list[HandoffView]
    cursor: str
    pack: str | None = None
    more: bool = False


def always_in_context(call: Call, kind: MemoryType) -> list[MemoryView]:
    """The memories of this type in force: `global`'s, then the workspace's own, each oldest first."""
    states = [workspace.state for workspace in reversed(call.in_view)]
    return [
        as_of_now(state, memory, call.now)
        for state in states
        for memory in state.memories.in_reading_order(kind)
    ]


def kept_memories(states: list[State]) -> Iterator[tuple[State, Memory]]:
    """Feedback first, then the newest."""

    def newest(state: State, kind: str) -> Iterator[tuple[State, Memory]]:
        return ((state, memory) for memory in state.memories.in_force.falling(kind))

    for kinds in (["feedback"], ORDINARY_TYPES):
        lists = [newest(state, kind) for state in states for kind in kinds]
        yield from heapq.merge(*lists, key=lambda found: found[1].dated, reverse=True)


async def get_context(call: Call, command: GetContext) -> Context:
    limit = min(command.limit or MEMORIES, MEMORIES_MAX)
    cursor = deltas.cursor_at_head(
        call
    )  # Taken first: a change during the search is then seen twice, not missed.
    if command.query and command.query.strip():
        best = await _best_for(call, command.query, limit, command.min_score)
        best += islice(
            _linked_to(call, best),
            min(LINKED_MEMORIES, limit - len(best)) if command.limit else LINKED_MEMORIES,
        )
        limit = len(best)
    else:
        kept = kept_memories([workspace.state for workspace in call.in_view])
        best = [_entry(*found, call.now) for found in islice(kept, limit + 1)]

    if tied := _about(call, command.files)[: min(command.limit or MEMORIES, MEMORIES_MAX)]:
        shown = {(entry.workspace, entry.id) for entry in tied}
        best = [*tied, *(entry for entry in best if (entry.workspace, entry.id) not in shown)]
        limit = command.limit or limit + len(tied)
    about_work = await _notes_for(call, command)
    for warning in holds_by_others(
        call.state, [*command.files, *files_named(command.query or "")], call.agent, call.now
    ):
        call.warn(warning)

    budget = Budget(command.max_tokens)
    rules, profile = always_in_context(call, "rule"), always_in_context(call, "profile")
    budget.spend(rules)
    if budget.left < 0:
        call.warn(
            f"The {len(rules)} rules alone pass the token budget. All are here, but little else fits: "
            "shorten or retire some."
        )
    budget.spend(profile)
    if (lines := sum(len(entry.content.splitlines()) for entry in profile)) > PROFILE_LINES:
        call.warn(f"The profile has {lines} lines, and is in every context. Trim it to {PROFILE_LINES}.")
    pack = project_summary(call.state) if call.state.settings.is_on("context_pack") else None
    pack = pack if pack and budget.admits(pack) else None
    memories = budget.take(best, limit, at_least_one=False)
    notes = budget.take(map(_shortened, about_work), at_least_one=False)
    call.warn_of_more(budget, "give a `query`, or raise `limit` or `max_tokens`")
    call.note_used((entry.workspace, entry.id) for entry in (*rules, *profile, *memories))
    call.note_shown(
        call.glimpse(entry.workspace, entry.id, entry.version) for entry in (*rules, *profile, *memories)
    )
    call.note_shown(call.glimpse(call.workspace_name, note.id) for note in notes)
    return Context(rules, profile, memories, notes, cursor, pack, budget.more)


def _about(call: Call, files: tuple[str, ...]) -> list[MemoryView]:
    return [
        _entry(state, record, call.now)
        for state, record in tied_to(call, files)
        if isinstance(record, Memory) and record.status in IN_FORCE and not record.is_always_given
    ]


async def _notes_for(call: Call, command: GetContext) -> list[HandoffView]:
    """Those that bear on the work, however old. With no word of what that is, the newest."""
    query, state = (command.query or "").strip(), call.state
    if not (query or command.files):
        return list(islice(handoffs.latest(state, call.now), HANDOFFS))
    ids = [record.id for _, record in tied_to(call, command.files) if isinstance(record, Handoff)][
        :HANDOFFS_BY_QUERY
    ]
    if query and state.handoffs.in_order.count():
        hits = await find_hits(
            call,
            [call.workspace],
            query,
            limit=HANDOFFS_BY_QUERY,
            accept=lambda found: found.kind == "handoff",
        )
        ids += [hit.document.id for hit in hits if hit.score >= command.min_score]
    notes = [state.handoffs[note_id] for note_id in dict.fromkeys(ids)]
    return [
        replace(handoffs.handoff_view(note), open_threads=state.handoffs.still_open(note))
        for note in notes
        if not note.forgotten
    ]


async def _best_for(call: Call, query: str, limit: int, min_score: float) -> list[MemoryView]:
    def is_wanted(document: Document) -> bool:
        is_ordinary = document.is_memory and document.kind not in ALWAYS_IN_CONTEXT
        return (is_ordinary and document.status in IN_FORCE) or document.kind == "skill"

    spaces, now = call.in_view, call.now
    hits = await find_hits(call, spaces, query, limit=limit, accept=is_wanted)
    found = [(spaces[hit.index].state, hit) for hit in hits if hit.score >= min_score]
    entries = [(state, state.find(hit.document.id), hit.score) for state, hit in found]
    return [
        replace(_entry(state, record, now), score=round(score, 3))
        for state, record, score in entries
        if record and not record.forgotten
    ]


def _linked_to(call: Call, best: list[MemoryView]) -> Iterator[MemoryView]:
    shown = {(entry.workspace, entry.id) for entry in best}
    for entry in list(best):
        home = call.gateway.replica.workspace(entry.workspace).state
        record = home.find(entry.id)
        for state, linked, *_ in (
            links.neighbors(home, record, viewer=call.state, shared=call.shared) if record else ()
        ):
            is_fit = (
                isinstance(linked, Memory)
                and linked.status in IN_FORCE
                and linked.type not in ALWAYS_IN_CONTEXT
            )
            if is_fit and (state.name, linked.key) not in shown:
                shown.add((state.name, linked.key))
                # A linked memory did not match by itself, so it gets half the score of the weakest match.
                score = round(min(other.score or 0 for other in best) / 2, 3)
                yield replace(_entry(state, linked, call.now), linked_from=entry.id, score=score)


def _shortened(note: HandoffView) -> HandoffView:
    threads = tuple(clipped(thread, HANDOFF_LENGTH // 3) for thread in note.open_threads)
    return replace(
        note,
        summary=clipped(note.summary, HANDOFF_LENGTH),
        open_threads=threads,
        files=note.files[:NOTE_FILES],
    )


def _entry(state: State, record: Openable, now: datetime) -> MemoryView:
    entry = as_of_now(state, record, now)
    return replace(
        entry,
        content=clipped(entry.content, CONTENT_LENGTH),
        truncated=len(entry.content) > CONTENT_LENGTH,
        sources=tuple(replace(source, quote=None) for source in entry.sources[:3]),
        age_days=age_days(entry.occurred_at or entry.created_at, now),
    )


OPERATIONS = [
    Operation("get_context", GetContext, Context, get_context, scope="read", group="memory", searches=True)
]
