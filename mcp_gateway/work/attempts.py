"""A task's history, read as the attempts that were made at it."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from eventlog.events.tasks import TaskStatus
from mcp_gateway.core.results import Result, clipped
from projections.folds.tasks import TaskHistory, ends_attempt

OWN_COMMENTS = 3
OTHERS_COMMENTS = 2

_LOST = {"lease lapsed": "lease lapsed", "handed back": "agent ended"}


class Comment(Result, frozen=True):
    by: str
    at: datetime
    text: str


class Attempt(Result, frozen=True):
    agent: str
    started_at: datetime
    ended_at: datetime
    outcome: str
    ended_by: str | None = None  # If that was another agent.
    branch: str | None = None
    commit: str | None = None
    later_branch: str | None = None  # Where its agent had gone, without telling the task, when it lost it.
    comments: tuple[Comment, ...] = ()


def ended_attempts(history: Iterable[TaskHistory], comment_length: int) -> Iterator[Attempt]:
    """The latest first."""
    for entries, end in reversed(_split(history)):
        if end:
            yield _attempt(entries, end, comment_length)


def _split(history: Iterable[TaskHistory]) -> list[tuple[list[TaskHistory], TaskHistory | None]]:
    """Each attempt's entries, up to the start of the next, with the entry that ended it."""
    attempts: list[list[TaskHistory]] = []
    ends: dict[int, TaskHistory] = {}
    before: TaskStatus | None = None
    for entry in history:
        was_running = before == "in_progress"
        if was_running and entry.change == "taken over":
            ends[len(attempts) - 1], was_running = entry, False
        has_ended = before is not None and ends_attempt(before, entry.status)
        if not was_running and (entry.status == "in_progress" or has_ended):
            attempts.append([])
        if attempts:
            attempts[-1].append(entry)
        if has_ended:
            ends[len(attempts) - 1] = entry
        before = entry.status
    return [(entries, ends.get(number)) for number, entries in enumerate(attempts)]


def _attempt(entries: list[TaskHistory], end: TaskHistory, comment_length: int) -> Attempt:
    start = entries[0]
    agent, is_lost = _speaker(start), end.change in _LOST
    own = (entry for entry in entries if entry.n <= end.n or entry.by == agent)  # A late result counts.
    told = [entry for entry in own if (entry.branch or entry.commit) and entry.change not in _LOST]
    branch, commit = (told[-1].branch, told[-1].commit) if told else (None, None)
    return Attempt(
        agent,
        start.at,
        end.at,
        _outcome(end, is_retried=any(entry.change == "retried" for entry in entries)),
        ended_by=None if is_lost or end.by == agent else end.by,
        branch=branch,
        commit=commit,
        later_branch=end.branch if is_lost and end.branch != branch else None,
        comments=_last_comments(entries, agent, comment_length),
    )


def _outcome(end: TaskHistory, *, is_retried: bool) -> str:
    if end.change in _LOST:
        return _LOST[end.change]
    if end.change == "taken over":
        return end.change
    if end.status == "failed" and is_retried:
        return "failed and retried"
    return "handed back" if end.status == "pending" else end.status


def _last_comments(entries: list[TaskHistory], agent: str, length: int) -> tuple[Comment, ...]:
    """Others' are counted apart, so that their talk never pushes out the agent's own last words."""
    own = [entry for entry in entries if entry.comment and _speaker(entry) == agent]
    others = [entry for entry in entries if entry.comment and _speaker(entry) != agent]
    return tuple(
        Comment(_speaker(entry), entry.occurred_at or entry.at, clipped(entry.comment or "", length))
        for entry in sorted([*own[-OWN_COMMENTS:], *others[-OTHERS_COMMENTS:]], key=lambda entry: entry.n)
    )


def _speaker(entry: TaskHistory) -> str:
    return entry.author or entry.by
