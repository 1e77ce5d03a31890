"""What comes with a task: earlier attempts, its parent, its deps' results, and the memories that bear on it.

Each part spends from the reply's budget. The deps come last and take what is left, as they may be many.
"""

from collections.abc import Iterable
from datetime import datetime
from itertools import chain, zip_longest
from typing import TypeVar

from mcp_gateway.core.results import Budget, Result, clipped, snippet
from mcp_gateway.core.views import as_of_now
from mcp_gateway.memory.finding import tied_to
from mcp_gateway.memory.held_files import files_named
from mcp_gateway.pipeline.call import Call
from mcp_gateway.work.attempts import Attempt, ended_attempts
from mcp_gateway.work.extras import done_without
from projections.folds.memories import IN_FORCE, Memory
from projections.folds.state import Openable, State
from projections.folds.tasks import Task, TaskHistory
from projections.history import queries
from projections.search import Document
from projections.search.documents import WithoutTasks

ATTEMPTS_MAX = 10
MEMORIES_MAX = 5
SCORE_MIN = 0.35  # Above what a search calls relevant, since nobody asked for these.
QUERY_LENGTH = 600
NAMING_LENGTH = 8000  # How much of a description is read for the names of files.
COMMENT_LENGTH = 2000
PARENT_LENGTH = 4000
MEMORY_LENGTH = 500
TEXT_LENGTH_MIN = 80

T = TypeVar("T")


class DepComment(Result, frozen=True):
    id: str
    title: str
    by: str | None
    comment: str | None
    branch: str | None = None
    commit: str | None = None


class Parent(Result, frozen=True):
    id: str
    title: str
    description: str


class RelatedMemory(Result, frozen=True):
    id: str
    workspace: str
    type: str
    title: str
    snippet: str
    status: str
    at: datetime


async def earlier_attempts(
    call: Call, task: Task, budget: Budget, *, through: int | None
) -> tuple[Attempt, ...]:
    """As they stood at the event `through`, so that a retry is told the same."""
    if task.attempts_ended:
        async with done_without(
            call, "It was tried before, but its history cannot be read just now: try `get_tasks`."
        ):
            history = await queries.task_history(call.checkpoint, call.workspace_name, [task.id])
            return attempts_within((entry for entry in history if entry.n <= (through or entry.n)), budget)
    return ()


def attempts_within(history: Iterable[TaskHistory], budget: Budget) -> tuple[Attempt, ...]:
    attempts = ended_attempts(history, _length(budget, COMMENT_LENGTH, part=16))
    return _take_half(budget, attempts, ATTEMPTS_MAX)


def parent_of(state: State, task: Task, budget: Budget) -> Parent | None:
    if not (parent := state.tasks.get(task.parent)):
        return None
    shown = Parent(
        parent.id, parent.title, clipped(parent.description, _length(budget, PARENT_LENGTH, part=4))
    )
    return shown if budget.admits(shown) else None


def dep_results(state: State, task: Task, budget: Budget) -> tuple[DepComment, ...]:
    length = _length(budget, COMMENT_LENGTH, part=2)
    return tuple(
        budget.take(
            DepComment(
                dep.id,
                dep.title,
                dep.ended_by,
                dep.closing_comment and clipped(dep.closing_comment, length),
                dep.branch,
                dep.commit,
            )
            for dep in (state.tasks[dep_id] for dep_id in task.deps)
        )
    )


async def related_memories(call: Call, task: Task, budget: Budget) -> tuple[RelatedMemory, ...]:
    """Memories and notes, by the files that the task names and by its meaning, in turns."""
    if not any(space.state.memories or space.state.handoffs for space in call.in_view):
        return ()
    text = f"{task.title}\n{task.description[:NAMING_LENGTH]}"
    by_file = [
        (state, record)
        for state, record in tied_to(call, files_named(text))
        if not isinstance(record, Memory) or record.status in IN_FORCE
    ][:MEMORIES_MAX]
    by_meaning = await _by_meaning(call, text[:QUERY_LENGTH])
    in_turns = filter(None, chain.from_iterable(zip_longest(by_file, by_meaning)))
    views = {(state.name, record.key): as_of_now(state, record, call.now) for state, record in in_turns}
    length = _length(budget, MEMORY_LENGTH, part=8)
    related = [
        RelatedMemory(
            view.id,
            view.workspace,
            view.type,
            view.title,
            snippet(view.content, length),
            view.status,
            view.updated_at,
        )
        for view in views.values()
        if view.status in IN_FORCE
    ]
    shown = _take_half(budget, related[:MEMORIES_MAX])
    call.note_used((memory.workspace, memory.id) for memory in shown)
    call.note_shown(call.glimpse(memory.workspace, memory.id) for memory in shown)
    return shown


async def _by_meaning(call: Call, query: str) -> list[tuple[State, Openable]]:
    def is_wanted(document: Document) -> bool:
        return (document.is_memory and document.status in IN_FORCE) or document.kind == "handoff"

    spaces = call.in_view
    async with done_without(call, "Memories cannot be searched just now: try `brain_recall` later."):
        hits = await call.gateway.semantics.search(
            spaces, query, limit=MEMORIES_MAX, now=call.now, accept=WithoutTasks(is_wanted)
        )
        return [
            (state, record)
            for hit in hits
            if hit.score >= SCORE_MIN and (record := (state := spaces[hit.index].state).find(hit.document.id))
        ]
    return []


def _length(budget: Budget, most: int, *, part: int) -> int:
    """Texts are cut shorter in a small reply, so that each part still gets a word in."""
    return max(TEXT_LENGTH_MIN, min(most, budget.left // part))


def _take_half(budget: Budget, items: Iterable[T], limit: int | None = None) -> tuple[T, ...]:
    """The first items that fit in half of the room that is left."""
    kept_back = budget.left // 2
    budget.left -= kept_back
    taken = budget.take(items, limit, at_least_one=False)
    budget.left += kept_back
    return tuple(taken)
