"""Searching everything that is known, and finding a text's near twins."""

from datetime import datetime
from itertools import chain, islice
from typing import Literal, get_args

from eventlog.events.memories import MemoryType
from eventlog.events.sources import SourceKind
from mcp_gateway.core.arguments import Arguments, Files, Limit, Name, Score, Tags, Text, Until
from mcp_gateway.core.results import Budget, Result, snippet
from mcp_gateway.core.views import MemoryView, status_at, task_as_record, view
from mcp_gateway.memory import handoffs
from mcp_gateway.memory.context import kept_memories
from mcp_gateway.memory.finding import find_with_few_tasks, tied_to
from mcp_gateway.memory.memories import similar_to
from mcp_gateway.memory.rules.memories import Similar
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from projections.folds.memories import ALWAYS_IN_CONTEXT, Memory
from projections.folds.state import BEGINNING, Openable, State
from projections.folds.tasks import Task
from projections.replica.searchable import document_of, is_task, task_id_of
from projections.search import RELEVANT, Document, may_be_foreign
from projections.search.documents import Accept

RESULTS_MAX = 500
THREAD_AGENTS = 12
THREAD_LENGTH = 300
FILES_SHOWN = 5
CLEAR_SCORE = 0.5

Kind = Literal["memory", MemoryType, "handoff", "skill", "observation", "task", SourceKind]


class BrainRecall(Arguments, frozen=True, kw_only=True):
    """Search memories, handoffs, skills, tasks, observations, docs, commits, issues and conversations. A
    score under 0.23 is no match. With no query: kept memories and open threads."""

    query: Text | None = None
    kinds: tuple[Kind, ...] = ()
    tags: Tags = ()
    files: Files = ()
    by: Name | None = None
    since: datetime | None = None
    until: Until | None = None
    min_score: Score = 0
    limit: Limit = 8


class FindSimilar(Arguments, frozen=True, kw_only=True):
    """The memories nearest to a text, or titled so. Above a cosine of 0.92, read the match and update it
    rather than add a twin."""

    content: Text
    limit: Limit = 5


class Found(Result, frozen=True):
    id: str
    kind: str
    title: str
    snippet: str
    status: str
    score: float | None
    at: datetime
    source: str
    workspace: str
    superseded_by: str | None = None
    files: tuple[str, ...] = ()


class OpenThread(Result, frozen=True):
    thread: str
    agent: str
    handoff_id: str
    at: datetime


class Recalled(Result, frozen=True):
    results: list[Found]
    open_threads: list[OpenThread] | None = None
    more: bool = False


class SimilarMemories(Result, frozen=True):
    results: list[Similar]
    more: bool = False


async def brain_recall(call: Call, command: BrainRecall) -> Recalled:
    budget, accept, limit = (
        Budget(command.max_tokens),
        _filter(call, command),
        min(command.limit, RESULTS_MAX),
    )
    if not (command.query and command.query.strip()):
        return _without_query(call, command, accept, limit, budget)
    spaces, now = call.in_view, call.now
    hits = await find_with_few_tasks(call, spaces, command.query, limit=limit, accept=accept)
    if hits and hits[0].score < CLEAR_SCORE and _may_need_second_model(call, command.query):
        call.warn(
            "If these words are not English, ask in a whole sentence, which brings in a multilingual model."
        )
    results = budget.take(
        _found(now, state, record, hit.snippet, round(hit.score, 3))
        for hit in hits
        if hit.score >= command.min_score
        and (record := _record_of(state := spaces[hit.index].state, hit.document))
    )
    if budget.more:
        call.warn("The reply was cut to size: narrow the search, or raise `max_tokens`.")
    records = [found for found in results if found.kind != "task"]
    used = [(found.workspace, found.id) for found in records if (found.score or 0) >= RELEVANT]
    call.afterwards(call.note_used, used)
    call.afterwards(call.note_shown, [call.glimpse(found.workspace, found.id) for found in records])
    return Recalled(results, more=budget.more)


def _may_need_second_model(call: Call, query: str) -> bool:
    models = call.gateway.models
    return (
        bool(models.second) and not call.workspace.is_multilingual and may_be_foreign(models.embedder, query)
    )


def _record_of(state: State, document: Document) -> Openable | Task | None:
    if is_task(document):
        return state.tasks.get(task_id_of(document))
    record = state.find(document.id)
    return record if record and not record.forgotten else None


async def find_similar(call: Call, command: FindSimilar) -> SimilarMemories:
    models, budget = call.gateway.models, Budget(command.max_tokens)
    call.warn(models.notice_query([call.workspace], command.content))
    call.warn(models.shortfall([call.workspace]))
    if not models.embedder:
        call.warn("Here that means only the very same text. `brain_recall` finds others by their words.")
    results = await similar_to(
        call, command.content, {}, limit=min(command.limit, RESULTS_MAX), by_title=True
    )
    # The very same text is a match even where its vector is missing.
    same = [
        memory
        for kind in get_args(MemoryType)
        if (memory := call.state.memories.with_text(kind, command.content))
    ]
    exact = [
        Similar(memory.id, memory.title, 1.0)
        for memory in same
        if all(other.id != memory.id for other in results)
    ]
    return SimilarMemories(budget.take([*exact, *results][: command.limit]), budget.more)


def _filter(call: Call, command: BrainRecall) -> Accept | None:
    tied = {record.key for _, record in tied_to(call, command.files)}
    tags = {tag.casefold() for tag in command.tags}

    def accept(document: Document) -> bool:
        return (
            (
                not command.kinds
                or document.kind in command.kinds
                or (document.is_memory and "memory" in command.kinds)
            )
            and (not command.files or document.id in tied)
            and (not command.by or document.by == command.by)
            and (not command.since or document.at >= command.since)
            and (not command.until or document.at <= command.until)
            and (not tags or tags <= {tag.casefold() for tag in document.tags})
        )

    return (
        accept
        if any((command.kinds, tags, command.files, command.by, command.since, command.until))
        else None
    )


def _without_query(
    call: Call, command: BrainRecall, accept: Accept | None, limit: int, budget: Budget
) -> Recalled:
    states = [workspace.state for workspace in call.in_view]
    standing = (
        (state, memory)
        for state in states
        for kind in ALWAYS_IN_CONTEXT
        for memory in state.memories.in_force.falling(kind)
    )
    others = _newest_of_other_kinds(states) if set(command.kinds) - {"memory", *get_args(MemoryType)} else ()
    tied = tied_to(call, command.files)
    tied_ids = {record.key for _, record in tied}
    passing = (
        _found(call.now, state, record, snippet(document.text, 300), None)
        for state, record in (tied if command.files else chain(kept_memories(states), standing, others))
        if (document := document_of(record)) and (accept is None or accept(document))
    )
    notes = (note for note in handoffs.latest(call.state, None) if not command.files or note.id in tied_ids)
    threads = budget.take(
        OpenThread(snippet(thread, THREAD_LENGTH), note.agent, note.id, note.at)
        for note in islice(notes, THREAD_AGENTS)
        for thread in note.open_threads
    )
    results = budget.take(passing, limit)
    call.warn_of_more(budget, "give a `query` or a filter, or raise `limit`")
    call.note_shown(call.glimpse(found.workspace, found.id) for found in results if found.kind != "task")
    call.note_shown(call.glimpse(call.workspace_name, thread.handoff_id) for thread in threads)
    return Recalled(results, threads, budget.more)


def _newest_of_other_kinds(states: list[State]) -> list[tuple[State, Openable | Task]]:
    def newest_first(found: tuple[State, Openable | Task]) -> tuple[datetime, str]:
        document = document_of(found[1])
        return document.at if document else BEGINNING, found[1].key

    records: list[tuple[State, Openable | Task]] = [
        (state, record)
        for state in states
        for table in (state.handoffs, state.skills, state.observations, state.sources, state.tasks)
        for record in table.values()
    ]
    return sorted(records, key=newest_first, reverse=True)


def _found(now: datetime, state: State, record: Openable | Task, excerpt: str, score: float | None) -> Found:
    shown: Memory | MemoryView
    if isinstance(record, Memory):  # It has every field that is needed, and a view of it would take longer.
        shown = record
    else:
        shown = task_as_record(state, record) if isinstance(record, Task) else view(state, record)
    source = shown.sources[0].ref if shown.sources else shown.created_by
    at = shown.occurred_at or shown.created_at
    return Found(
        shown.id,
        shown.type,
        shown.title,
        excerpt,
        status_at(shown, now),
        score,
        at,
        source,
        state.name,
        shown.superseded_by,
        shown.files[:FILES_SHOWN],
    )


OPERATIONS = [
    Operation(
        "brain_recall", BrainRecall, Recalled, brain_recall, scope="read", group="memory", searches=True
    ),
    Operation("find_similar", FindSimilar, SimilarMemories, find_similar, scope="read", group="memory"),
]
