"""What a stretch of time came to: what was done, decided and learned, and what is open now."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import takewhile
from typing import Any

from msgspec.structs import replace

from eventlog.events.tasks import ENDED, TaskStatus
from mcp_gateway.core.arguments import Arguments, Limit
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result, snippet, start_and_end
from mcp_gateway.core.times import rfc3339
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.attempts import Attempt, ended_attempts
from mcp_gateway.work.rules.runs import RunSummary, status_of, summary
from mcp_gateway.work.rules.stalls import Outlook
from projections.folds.memories import IN_FORCE, Memory, MemoryChange
from projections.folds.state import State
from projections.folds.tasks import Task, TaskHistory
from projections.history import queries

DEFAULT_SPAN = timedelta(days=7)
LISTED_MAX = 1000
REASON_LENGTH = 160
DECISIVE_TYPES = ("decision", "rule", "profile")


class GetReport(Arguments, frozen=True, kw_only=True):
    """What was done, decided and learned `since` (by default, seven days ago), and what is open now. Each
    list has its first `limit`, and `totals` counts them all."""

    since: datetime | None = None
    limit: Limit = 20


class Setback(Result, frozen=True):
    agent: str
    outcome: str
    why: str | None = None  # For one that was handed back.


class ReportedTask(Result, frozen=True):
    id: str
    title: str
    status: TaskStatus
    ready: bool
    agent: str | None  # Who ended it, or else has it or is to have it.
    at: datetime
    workflow: str | None = None
    comment: str | None = None
    branch: str | None = None
    commit: str | None = None
    not_before: datetime | None = None
    setbacks: tuple[Setback, ...] = ()  # Its earlier attempts that did not complete it, oldest first.


class ReportedMemory(Result, frozen=True):
    id: str
    type: str
    title: str
    text: str
    change: str  # "added", "changed", or the status that it has gone to.
    agent: str
    at: datetime
    approved_by: str | None = None  # An admin, or "vote".
    changed_by: str | None = None  # Who last changed it after that.
    change_approved_by: str | None = None


class ReportedThread(Result, frozen=True):
    id: str
    text: str
    agent: str
    at: datetime


class Report(Result, frozen=True):
    since: datetime
    until: datetime
    runs: list[RunSummary]
    done: list[ReportedTask]
    given_up: list[ReportedTask]
    decided: list[ReportedMemory]
    learned: list[ReportedMemory]
    notes: list[ReportedThread]
    open_tasks: list[ReportedTask]
    open_threads: list[ReportedThread]
    totals: dict[str, int]


async def get_report(call: Call, command: GetReport) -> Report:
    state, now = call.state, call.now
    since, limit = command.since or now - DEFAULT_SPAN, min(command.limit, LISTED_MAX)
    if since > now:
        raise Refusal(
            "invalid", f"`since` is {rfc3339(since)}, which is yet to come. Give an age such as 7d."
        )
    changed_since = (
        task for status in ENDED for task in state.tasks.last_changed.rising(status, start=since)
    )
    ended = [task for task in changed_since if task.ended_at and task.ended_at >= since]
    ended.sort(key=lambda task: -task.offered_n)
    tasks = {
        "done": [task for task in ended if task.status == "completed"],
        "given_up": [task for task in ended if task.status != "completed"],
        "open_tasks": [
            task
            for status in ("in_progress", "blocked", "pending")
            for task in state.tasks.by_urgency.rising(status)
        ],
    }
    changed, imported = _changed_memories(state, since)
    notes = takewhile(lambda note: note.at >= since, state.handoffs.in_order.falling())
    others: dict[str, list[Any]] = {
        "runs": _runs(Outlook(state, call.roster, now), since, {task.workflow_id for task in ended}),
        "decided": [each for each in changed if each.type in DECISIVE_TYPES],
        "learned": [*(each for each in changed if each.type not in DECISIVE_TYPES), *_skills(state, since)],
        "notes": [
            ReportedThread(note.id, snippet(note.summary), note.agent, note.at)
            for note in notes
            if note.summary
        ],
        "open_threads": [
            ReportedThread(note.id, snippet(thread), note.agent, note.at)
            for note in state.handoffs.newest()
            for thread in note.open_threads
        ],
    }
    totals = {name: len(some) for name, some in (tasks | others).items()} | {"imported": imported}
    lists = {name: some[:limit] for name, some in others.items()}
    lists |= {name: [_reported(state, task) for task in some[:limit]] for name, some in tasks.items()}
    setbacks = await _setbacks(call, [task.id for name in tasks for task in lists[name]])
    for name in tasks:
        lists[name] = [replace(task, setbacks=setbacks.get(task.id, ())) for task in lists[name]]
    return Report(since, now, **lists, totals=totals)


def _runs(outlook: Outlook, since: datetime, moved: set[str | None]) -> list[RunSummary]:
    state = outlook.state
    runs = (
        run
        for run in state.workflows.values()
        if run.started_at >= since or run.id in moved or status_of(state, run) == "running"
    )
    return [
        summary(outlook, run) for run in sorted(runs, key=lambda run: (run.started_at, run.id), reverse=True)
    ]


def _reported(state: State, task: Task) -> ReportedTask:
    comment = task.closing_comment or ""
    return ReportedTask(
        task.id,
        task.title,
        task.status,
        state.tasks.is_ready(task),
        task.ended_by or task.worker or task.assignee,
        task.ended_at or task.updated_at,
        task.workflow,
        (snippet(comment) if task.status == "completed" else start_and_end(comment, REASON_LENGTH)) or None,
        task.branch,
        task.commit,
        task.not_before,
    )


async def _setbacks(call: Call, task_ids: list[str]) -> dict[str, tuple[Setback, ...]]:
    tasks, histories = call.state.tasks, defaultdict[str, list[TaskHistory]](list)
    troubled = [each for each in task_ids if tasks[each].attempts_ended > (tasks[each].status in ENDED)]
    for entry in (
        await queries.task_history(call.checkpoint, call.workspace_name, troubled) if troubled else ()
    ):
        histories[entry.task_id].append(entry)
    found = {}
    for task_id, history in histories.items():
        attempts = list(ended_attempts(history, comment_length=REASON_LENGTH))
        earlier = (
            attempts[1:] if attempts and attempts[0].outcome == history[-1].status in ENDED else attempts
        )
        found[task_id] = tuple(map(_setback, reversed(earlier)))
    return found


def _setback(attempt: Attempt) -> Setback:
    """A worker's comment opens with why it stopped the command."""
    said = [comment.text for comment in attempt.comments if comment.by == attempt.agent]
    why = said[-1].partition("\n")[0].partition(". ")[0] if said and attempt.outcome == "handed back" else ""
    return Setback(attempt.agent, attempt.outcome, why.removesuffix(".") or None)


def _changed_memories(state: State, since: datetime) -> tuple[list[ReportedMemory], int]:
    """Each memory once, the last changed first. Then how many more came by import, and are no one's news."""
    changes = defaultdict[str, list[MemoryChange]](list)
    for change in takewhile(lambda change: change.at >= since, state.memory_changes.in_order.falling()):
        changes[change.memory_id].append(change)
    reported, imported = [], 0
    for memory_id, latest_first in changes.items():
        memory, is_new = state.memories[memory_id], latest_first[-1].status_before in (None, "proposed")
        is_passing = is_new and memory.forgotten and memory.type not in DECISIVE_TYPES
        if memory_id in state.erasures or is_passing:
            continue
        if memory.imported and memory.version == 1 and (memory.occurred_at or since) <= since:
            imported += 1
            continue
        has_moved = memory.status != (latest_first[-1].status_before or "current")
        word = "added" if is_new else "restored" if has_moved else "changed"
        if (has_moved or is_new) and memory.status != "current":
            word = "moved" if memory.moved_to else memory.status
        reported.append(_with_credit(state, memory, word, latest_first))
    return reported, imported


def _with_credit(state: State, memory: Memory, word: str, latest_first: list[MemoryChange]) -> ReportedMemory:
    """The credit is for the change that `word` names, which need not be the memory's last."""
    last = named = latest_first[0]
    if word == "added":
        named = next(change for change in reversed(latest_first) if change.status in IN_FORCE)
    elif word != "changed":
        named = next((change for change in latest_first if change.status != change.status_before), last)
    is_its_authors = word == "added" or (word == "rejected" and named.status_before == "proposed")
    reported = ReportedMemory(
        memory.id,
        memory.type,
        memory.title,
        snippet(memory.content),
        word,
        memory.created_by if is_its_authors else named.by,
        memory.updated_at,
        _approver(state, memory, named),
    )
    approver = _approver(state, memory, last)
    if last is named or (last.by, approver) == (reported.agent, reported.approved_by):
        return reported
    return replace(reported, changed_by=last.by, change_approved_by=approver)


def _approver(state: State, memory: Memory, change: MemoryChange) -> str | None:
    if change.version == memory.version:
        ballot = state.ballots.get(memory.ballot_n)
    else:
        own = state.ballots.on_memory.rising(memory.id)
        made_it = (b for b in own if b.proposal and b.n < change.n and b.memory_version == change.version)
        ballot = next(made_it, None)
    return (ballot.settled_by or "vote") if ballot and ballot.status == "approved" else None


def _skills(state: State, since: datetime) -> Iterator[ReportedMemory]:
    for skill in sorted(
        state.skills.values(), key=lambda skill: (skill.updated_at, skill.slug), reverse=True
    ):
        if skill.updated_at >= since and not skill.forgotten:
            change = "added" if skill.version == 1 else "changed"
            yield ReportedMemory(
                skill.slug, "skill", skill.title, "", change, skill.updated_by, skill.updated_at
            )


OPERATIONS = [Operation("get_report", GetReport, Report, get_report, scope="read")]
