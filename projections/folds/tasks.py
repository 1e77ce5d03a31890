"""Tasks, their leases and their history."""

from __future__ import annotations

from collections.abc import Hashable
from datetime import datetime, timedelta
from hashlib import sha256
from typing import TYPE_CHECKING, Any, Literal

from msgspec import UNSET
from msgspec.structs import asdict, replace

from eventlog.events.event import Metadata
from eventlog.events.messages import ROLE_MARK, address
from eventlog.events.tasks import (
    ENDED,
    CommentImported,
    LeaseLapsed,
    TaskCameDue,
    TaskCreated,
    TaskHandedBack,
    TaskLeased,
    TaskRetried,
    TaskStatus,
    TaskTakenOver,
    TaskUpdated,
)
from eventlog.format.commits import Stamp
from projections.folds.agents import conversation_of
from projections.folds.registry import folds
from projections.folds.table import Record, Table
from projections.folds.work_order import WorkOrder

if TYPE_CHECKING:
    from projections.folds.state import State


class Task(Record, frozen=True):
    table = "tasks"

    id: str
    n: int
    status: TaskStatus
    priority: int
    title: str
    description: str
    created_by: str
    created_at: datetime
    updated_by: str
    updated_at: datetime
    offered_n: int  # The event that last gave it its status, assignee or `not_before`.
    assignee: str | None = None
    tags: tuple[str, ...] = ()
    parent: str | None = None
    deps: tuple[str, ...] = ()
    metadata: Metadata | None = None
    workflow: str | None = None
    workflow_id: str | None = None
    retries: int = 0
    retries_used: int = 0
    blocked_upstream: bool = False
    holder: str | None = None  # The latest holder, even after the lease is over.
    fencing_token: int | None = None
    lease_seconds: int | None = None
    lease_expires_at: datetime | None = None
    started_at: datetime | None = None
    started_by: str | None = None  # Who last set it in progress.
    ended_at: datetime | None = None
    ended_by: str | None = None
    closing_comment: str | None = None  # What was said as it ended or was blocked.
    author: str | None = None
    occurred_at: datetime | None = None
    import_digest: str | None = None
    comment_digests: tuple[str, ...] = ()  # So that an import repeats none of its comments.
    fixed_term: bool = False
    branch: str | None = None  # Where the latest attempt's work is.
    commit: str | None = None
    attempts_ended: int = 0
    tries: int = 0  # By `fleetlog work`, since it last ended, was blocked or was put off.
    not_before: datetime | None = None  # Only while it holds the task.

    @property
    def due_at(self) -> datetime | None:
        held_until = None if self.status in ENDED else self.not_before
        return min(filter(None, (self.lease_expires_at, held_until)), default=None)

    @property
    def urgency(self) -> int:
        """Priority and then age, as one number. The lowest is handed out first."""
        return (self.priority << 48) + self.n

    @property
    def responsible(self) -> str | None:
        """The assignee, or else the holder if the lease still runs or the task has ended."""
        holder = self.holder if self.lease_expires_at or self.ended_at else None
        return (holder or self.assignee) if self.is_for_a_role else (self.assignee or holder)

    @property
    def credited(self) -> str | None:
        """Who does or did the work. A task that is reassigned under a lease stays its holder's."""
        is_holders = self.lease_expires_at or self.status in ("completed", "failed")
        return (self.holder if is_holders else None) or self.responsible

    @property
    def is_for_a_role(self) -> bool:
        return (self.assignee or "").startswith(ROLE_MARK)

    @property
    def worker(self) -> str | None:
        """Who has it in progress, with a lease or without."""
        if self.status != "in_progress":
            return None
        return self.holder if self.lease_expires_at else self.started_by


class TaskHistory(Record, frozen=True):
    table = "task_history"

    task_id: str
    n: int
    at: datetime
    by: str
    change: str
    status: TaskStatus
    fields: tuple[str, ...] = ()
    comment: str | None = None
    author: str | None = None
    occurred_at: datetime | None = None
    branch: str | None = None
    commit: str | None = None


class Tasks(Table[Task]):
    def __init__(self) -> None:
        super().__init__(rests=lambda task: task.status in ENDED and not task.lease_expires_at)
        self.waiting_on = self.lookup(lambda task: task.deps, shelved=True)
        self.children_of = self.lookup(lambda task: (task.parent,) if task.parent else (), shelved=True)
        self.open_for = self.lookup(
            lambda t: (address(t.assignee),) if t.assignee and t.status not in ENDED else ()
        )
        self.in_hand_of = self.lookup(lambda t: (t.worker,) if t.worker else ())
        self.of_attempt = self.lookup(
            lambda t: (conversation_of(t.fencing_token),) if t.holder else (), shelved=True
        )
        self.by_urgency = self.ordered(lambda task: ((task.status, task.urgency),), shelved=True)
        self.ended_with = self.ordered(lambda t: [(group, t.urgency) for group in _facets(t)], shelved=True)
        self.last_changed = self.ordered(
            lambda t: ((t.status, t.updated_at),) if t.status in ENDED else (), shelved=True
        )
        self.by_lease = self.ordered(lambda t: ((None, t.lease_expires_at),) if t.lease_expires_at else ())
        self.worked_on = self.ordered(lambda t: ((None, t.updated_at),) if t.started_by else (), shelved=True)
        self.put_off = self.ordered(
            lambda t: ((None, t.not_before),) if t.not_before and t.status not in ENDED else ()
        )
        self._order: WorkOrder | None = None

    def set(self, key: Hashable, record: Task | None) -> Task | None:
        self._order = None
        return super().set(key, record)

    def shed(self, written: int, *, wholly: bool) -> None:
        if wholly:
            self._order = None
        super().shed(written, wholly=wholly)

    @property
    def order(self) -> WorkOrder:
        """Good until any task changes."""
        self._order = self._order or WorkOrder(self)
        return self._order

    def unfinished_deps(self, task: Task) -> list[str]:
        return [each for each in task.deps if (dep := self.get(each)) and dep.status != "completed"]

    def waits_for(self, task: Task) -> list[str]:
        """Its own unfinished deps, and those that it takes from its parent."""
        own = self.unfinished_deps(task)
        return list(dict.fromkeys([*own, *self.order.inherited(task)])) if task.parent else own

    def held_until(self, task: Task) -> datetime | None:
        """The latest `not_before` of the task and its open ancestors."""
        return self.order.held_until(task) if task.parent and self.put_off.count() else task.not_before

    def is_ready(self, task: Task) -> bool:
        if task.status != "pending" or self.unfinished_deps(task) or self.held_until(task):
            return False
        return not (task.parent and any(self.order.inherited(task)))

    def offered_with(self, task: Task) -> Task:
        """For a ready task: itself, or the dep whose end made it ready."""
        return max([task, *(self[dep] for dep in task.deps if dep in self)], key=lambda each: each.offered_n)


def facet(kind: Literal["tag", "agent", "workflow"], value: str) -> str:
    """A group of `ended_with`. Case is ignored, so it may hold more than a filter passes."""
    return f"{kind} {value.casefold()}"


def _facets(task: Task) -> set[str]:
    if task.status not in ENDED:
        return set()
    return {
        *(facet("tag", tag) for tag in task.tags),
        *(facet("agent", name) for name in (task.assignee, task.holder) if name),
        *(facet("workflow", name) for name in (task.workflow, task.workflow_id) if name),
    }


@folds(TaskCreated)
def fold_creation(state: State, event: TaskCreated, stamp: Stamp) -> list[Record]:
    return created(stamp, **asdict(event))


def created(stamp: Stamp, **fields: Any) -> list[Record]:
    who, when = stamp.by, stamp.at
    task = Task(
        n=stamp.n,
        offered_n=stamp.n,
        created_by=who,
        created_at=when,
        updated_by=who,
        updated_at=when,
        **fields,
    )
    entry = TaskHistory(task.id, stamp.n, when, who, "created", task.status)
    return [task, replace(entry, author=task.author, occurred_at=task.occurred_at)]


@folds(TaskUpdated)
def fold_update(state: State, event: TaskUpdated, stamp: Stamp) -> list[Record]:
    task = state.tasks[event.id]
    if event.comment:
        task = _commented(task, event.comment, stamp.by, stamp.at)
    if event.branch or event.commit or event.status == "in_progress":
        task = replace(task, branch=event.branch, commit=event.commit)
    return changed(task, stamp, "updated", **event.given(besides=("id",)))


@folds(CommentImported)
def fold_comment(state: State, event: CommentImported, stamp: Stamp) -> list[Record]:
    task = state.tasks[event.id]
    entry = TaskHistory(task.id, stamp.n, stamp.at, stamp.by, "commented", task.status, (), event.comment)
    return [
        _commented(task, event.comment, event.author, event.occurred_at),
        replace(entry, author=event.author, occurred_at=event.occurred_at),
    ]


@folds(TaskLeased)
def fold_lease(state: State, event: TaskLeased, stamp: Stamp) -> list[Record]:
    task = replace(
        state.tasks[event.id],
        holder=stamp.by,
        fencing_token=stamp.n,
        lease_seconds=event.ttl_seconds,
        fixed_term=event.fixed_term,
        tries=state.tasks[event.id].tries + event.supervised,
        lease_expires_at=stamp.at + timedelta(seconds=event.ttl_seconds),
        branch=event.branch,
        commit=event.commit,
    )
    return changed(task, stamp, "claimed", status=event.status, branch=event.branch, commit=event.commit)


@folds(TaskTakenOver)
def fold_takeover(state: State, event: TaskTakenOver, stamp: Stamp) -> list[Record]:
    task = state.tasks[event.id]
    # When older logs were written, an assigned task always went to whoever took it over.
    assignee = (task.assignee and stamp.by) if event.assignee is UNSET else event.assignee
    if task.worker:
        task = replace(task, attempts_ended=task.attempts_ended + 1)
    return changed(
        replace(task, holder=stamp.by, fencing_token=stamp.n, assignee=assignee, started_by=stamp.by),
        stamp,
        "taken over",
    )


@folds(LeaseLapsed)
def fold_lapse(state: State, event: LeaseLapsed, stamp: Stamp) -> list[Record]:
    task = replace(state.tasks[event.id], lease_expires_at=None)
    return changed(
        task, stamp, "lease lapsed", status=event.status, assignee=event.assignee, branch=event.branch
    )


@folds(TaskHandedBack)
def fold_handing_back(state: State, event: TaskHandedBack, stamp: Stamp) -> list[Record]:
    task = replace(state.tasks[event.id], lease_expires_at=None)
    return changed(
        task, stamp, "handed back", status=event.status, assignee=event.assignee, branch=event.branch
    )


@folds(TaskRetried)
def fold_retry(state: State, event: TaskRetried, stamp: Stamp) -> list[Record]:
    task = state.tasks[event.id]
    return changed(replace(task, retries_used=task.retries_used + 1), stamp, "retried", status=event.status)


@folds(TaskCameDue)
def fold_coming_due(state: State, event: TaskCameDue, stamp: Stamp) -> list[Record]:
    return changed(state.tasks[event.id], stamp, "came due", not_before=None)


def comment_digest(text: str, author: str | None, at: datetime | None) -> str:
    return sha256(f"{author} {at and at.timestamp()} {text.strip()}".encode()).hexdigest()[:12]


def _commented(task: Task, text: str, author: str | None, at: datetime | None) -> Task:
    return replace(task, comment_digests=(*task.comment_digests, comment_digest(text, author, at)))


def changed(
    task: Task,
    stamp: Stamp,
    change: str,
    *,
    comment: str | None = None,
    branch: str | None = None,
    commit: str | None = None,
    **fields: Any,
) -> list[Record]:
    """`comment`, `branch` and `commit` are for the entry in the history, and `fields` for the task."""
    shown = tuple(
        name
        for name in fields
        if name
        not in ("lease_expires_at", "lease_seconds", "import_digest", "blocked_upstream", "fixed_term")
    )
    if "status" in fields:
        ended = fields["status"] in ENDED
        task = replace(
            task,
            started_at=task.started_at or (stamp.at if fields["status"] == "in_progress" else None),
            started_by=stamp.by if fields["status"] == "in_progress" else task.started_by,
            ended_at=stamp.at if ended else None,
            ended_by=stamp.by if ended else None,
            closing_comment=comment if ended or fields["status"] == "blocked" else None,
            blocked_upstream=False,
            attempts_ended=task.attempts_ended + ends_attempt(task.status, fields["status"]),
        )
    if fields.get("status") in (*ENDED, "blocked") or fields.get("not_before"):
        task = replace(task, tries=0)
    offered_n = stamp.n if fields.keys() & {"status", "assignee", "not_before"} else task.offered_n
    task = replace(task, **fields, offered_n=offered_n, updated_by=stamp.by, updated_at=stamp.at)
    entry = TaskHistory(
        task.id,
        stamp.n,
        stamp.at,
        stamp.by,
        change,
        task.status,
        shown,
        comment,
        branch=branch,
        commit=commit,
    )
    return [task, entry]


def ends_attempt(before: TaskStatus, after: TaskStatus) -> bool:
    """A failure is an attempt even if nobody said that it had begun."""
    return before != after and (before == "in_progress" or after == "failed")
