"""Tasks: creating, changing and reading them. Handing them out is in `leases`."""

import heapq
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from typing import Annotated, Any, get_args

from msgspec import Meta
from msgspec.structs import asdict, replace

from eventlog.events.event import Metadata
from eventlog.events.tasks import TaskCreated, TaskRetried, TaskStatus, TaskTakenOver, TaskUpdated
from mcp_gateway.core.arguments import (
    HIDDEN,
    Arguments,
    Command,
    Count,
    Extras,
    Id,
    Ids,
    Limit,
    Name,
    NewId,
    Note,
    Tags,
    Text,
    Title,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.results import Budget, Result, clipped
from mcp_gateway.memory.memories import differences
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.telling import tell
from mcp_gateway.work.rules import dependencies
from mcp_gateway.work.rules.dependencies import require_task
from projections.folds.agents import ANONYMOUS
from projections.folds.state import State
from projections.folds.tasks import ENDED, Task, TaskHistory
from projections.history import queries

LISTED_DESCRIPTION_LENGTH = 300
DEFAULT_PRIORITY = 2
_NAMED = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "backlog": 4}

Priority = Annotated[
    int,
    Meta(
        ge=0,
        le=4,
        description="0 (most urgent) to 4",
        extra={"named": _NAMED | {f"p{n}": n for n in range(5)}},
    ),
]
CLEARABLE = Meta(extra={"may_be_blank": True})  # An empty text takes the value away.


class CreateTask(Command, frozen=True, kw_only=True):
    """Add a task to the shared queue. It is ready once its `deps` are completed."""

    title: Title
    description: Text = ""
    assignee: Name | None = None
    deps: Ids = ()
    priority: Priority = DEFAULT_PRIORITY
    tags: Tags = ()
    parent: Id | None = None
    id: NewId | None = None
    metadata: Annotated[Extras, HIDDEN] | None = None


class UpdateTask(Command, frozen=True, kw_only=True):
    """Change a task's status or fields, or comment on it. Once it is leased, only its holder sets the
    status, unless `takeover`."""

    task_id: Id
    status: TaskStatus | None = None
    comment: Note | None = None
    title: Title | None = None
    description: Text | None = None
    assignee: Annotated[Name, CLEARABLE] | None = None
    deps: Ids | None = None
    priority: Priority | None = None
    tags: Tags | None = None
    parent: Annotated[Id, CLEARABLE] | None = None
    fencing_token: Count | None = None
    takeover: bool = False
    metadata: Annotated[Extras, HIDDEN] | None = None


class GetTasks(Arguments, frozen=True, kw_only=True):
    """List tasks, open and most urgent first. With `task_id`, that task and its whole history."""

    task_id: Id | None = None
    status: Annotated[tuple[TaskStatus, ...], Meta(extra={"advertised_singly": True})] = ()
    assignee: Name | None = None
    tags: Tags = ()
    ready: bool | None = None
    limit: Limit = 50
    parent: Annotated[Id, HIDDEN] | None = None
    workflow: Annotated[Title, HIDDEN] | None = None
    offset: Annotated[Count, described("Skip this many")] = 0


class DepComment(Result, frozen=True):
    id: str
    title: str
    by: str | None
    comment: str | None


class TaskView(Result, frozen=True):
    id: str
    title: str
    description: str
    status: TaskStatus
    assignee: str | None
    priority: int
    tags: tuple[str, ...]
    parent: str | None
    deps: tuple[str, ...]
    ready: bool
    workflow: str | None
    created_by: str
    created_at: datetime
    updated_at: datetime
    holder: str | None = None
    lease_expires_at: datetime | None = None
    waiting_on: tuple[str, ...] = ()
    author: str | None = None
    occurred_at: datetime | None = None
    metadata: Metadata | None = None
    dep_comments: tuple[DepComment, ...] = ()
    history: tuple[TaskHistory, ...] = ()


class Standing(Result, frozen=True):
    """Where a write left a task. It holds none of the task's text, so it can be stored for retries."""

    id: str
    status: TaskStatus
    assignee: str | None
    ready: bool
    updated_at: datetime
    holder: str | None = None
    lease_expires_at: datetime | None = None
    fencing_token: int | None = None
    unblocked: tuple[str, ...] = ()


class CreatedTask(Result, frozen=True):
    id: str
    task: TaskView


class UpdatedTask(Result, frozen=True):
    task: TaskView
    unblocked: tuple[str, ...]
    fencing_token: int | None = None


class Tasks(Result, frozen=True):
    tasks: list[TaskView]
    history: tuple[TaskHistory, ...] | None = None
    more: bool = False


def task_view(state: State, task: Task) -> TaskView:
    waiting_on = () if task.status in ENDED else tuple(state.tasks.unfinished_deps(task))
    fields = {name: getattr(task, name) for name in TaskView.__struct_fields__ if hasattr(task, name)}
    fields["assignee"] = task.responsible
    return TaskView(**fields, ready=task.status == "pending" and not waiting_on, waiting_on=waiting_on)


def standing(
    state: State, task_id: str, *, fencing_token: int | None = None, unblocked: Iterable[str] = ()
) -> Standing:
    task = state.tasks[task_id]
    ready = state.tasks.is_ready(task)
    return Standing(
        task.id,
        task.status,
        task.responsible,
        ready,
        task.updated_at,
        task.holder,
        task.lease_expires_at,
        fencing_token,
        tuple(unblocked),
    )


def as_left(state: State, left: Standing) -> TaskView:
    """The task as that write left it, whatever has happened to it since."""
    fields = {
        name: value for name, value in asdict(left).items() if name not in ("fencing_token", "unblocked")
    }
    return replace(task_view(state, state.tasks[left.id]), **fields)


def create_task(draft: Draft, command: CreateTask) -> Standing:
    state = draft.state
    if command.id in state.tasks:
        raise Refusal(
            "conflict",
            f"There is already a task {command.id!r}. Change it with `update_task`, or choose another id.",
        )
    task_id = command.id or draft.new_id("task", command.title)
    dependencies.check(state, task_id, command.deps, command.parent)
    draft.emit(
        TaskCreated(
            task_id,
            status="pending",
            priority=command.priority,
            title=command.title,
            description=command.description,
            assignee=command.assignee,
            tags=command.tags,
            parent=command.parent,
            deps=command.deps,
            metadata=command.metadata or None,
        )
    )
    return standing(state, task_id)


def update_task(draft: Draft, command: UpdateTask) -> Standing:
    state = draft.state
    task = require_task(state, command.task_id)
    is_holder = _check_holder(draft, task, command)
    wanted: dict[str, Any] = {
        name: value
        for name in ("status", "title", "description", "deps", "priority", "tags")
        if (value := getattr(command, name)) is not None
    }
    wanted |= {
        name: value or None
        for name in ("assignee", "parent", "metadata")
        if (value := getattr(command, name)) is not None
    }
    changes = differences(task, wanted)
    after = replace(task, **changes)
    if "deps" in changes or "parent" in changes:
        dependencies.check(state, task.id, after.deps, after.parent, workflow_id=task.workflow_id)
    if (
        "status" in changes
        and after.status in ("in_progress", "completed")
        and (waiting := state.tasks.unfinished_deps(after))
    ):
        raise Refusal(
            "blocked",
            f"[{task.id}] waits for {listed(waiting)}. Complete those first, or change its `deps`.",
            deps=waiting[:100],
        )

    takes_over = command.takeover and task.holder is not None and not is_holder
    if takes_over:
        draft.emit(TaskTakenOver(task.id, task.holder or ""))
    elif changes.get("assignee") not in (None, task.holder) and task.lease_expires_at:
        draft.warn(
            f"{task.holder} still holds the lease, until it lets go or {after.assignee} passes `takeover`."
        )
    if after.status != "in_progress":
        changes |= differences(task, {"lease_expires_at": None})
    elif (is_holder or takes_over) and task.lease_seconds:
        changes["lease_expires_at"] = draft.now + timedelta(seconds=task.lease_seconds)
    if changes or command.comment:
        draft.emit(TaskUpdated(task.id, **changes, comment=command.comment or None))
    if takes_over and task.holder and task.lease_expires_at:
        tell(
            draft,
            task.holder,
            "claim",
            f"{draft.agent} took over the task [{task.id}]. Stop working on it.",
            about=task.id,
        )
    if changes.get("status") == "failed" and task.retries_used < task.retries:
        draft.emit(TaskRetried(task.id))
    unblocked = dependencies.propagate(draft, task)
    fencing_token = state.tasks[task.id].fencing_token if takes_over else None
    return standing(state, task.id, fencing_token=fencing_token, unblocked=unblocked)


def _check_holder(draft: Draft, task: Task, command: UpdateTask) -> bool:
    """Whether the caller is the task's latest holder. Refuses what only that holder may do."""
    if command.fencing_token is None:
        is_holder = task.holder == draft.agent != ANONYMOUS
    else:
        is_holder = command.fencing_token == task.fencing_token
    if (
        task.holder
        and not (is_holder or command.takeover)
        and (command.status or command.fencing_token is not None)
    ):
        why = (
            "Your fencing_token is out of date"
            if command.fencing_token is not None
            else "Only its holder sets its status"
        )
        raise Refusal(
            "conflict",
            f"{why}: [{task.id}] was last leased to {task.holder}, and is {task.status}. "
            "Leave it, or pass `takeover`.",
            holder=task.holder,
            status=task.status,
        )
    return is_holder


async def create_and_show(call: Call, command: CreateTask) -> CreatedTask:
    left = await call.write(create_task, command)
    return CreatedTask(left.id, as_left(call.state, left))


async def update_and_show(call: Call, command: UpdateTask) -> UpdatedTask:
    left = await call.write(update_task, command)
    return UpdatedTask(as_left(call.state, left), left.unblocked, left.fencing_token)


async def get_tasks(call: Call, command: GetTasks) -> Tasks:
    state, budget = call.state, Budget(command.max_tokens)
    if command.task_id:
        shown = task_view(state, require_task(state, command.task_id))
        entries = await queries.task_history(call.checkpoint, state.name, [shown.id])
        budget.left //= 2  # It is given twice: with its task, and beside it.
        newest = tuple(reversed(budget.take(reversed(entries))))
        if budget.more:
            call.warn("These are the latest entries of its history: `get_history` pages through all of it.")
        return Tasks([replace(shown, history=newest)], newest, budget.more)
    views = (task_view(state, task) for task in islice(matching(state, command), command.offset, None))
    tasks = budget.take(
        (replace(view, description=clipped(view.description, LISTED_DESCRIPTION_LENGTH)) for view in views),
        command.limit,
    )
    call.warn_of_more(budget, f"go on with offset={command.offset + len(tasks)}")
    return Tasks(tasks, more=budget.more)


def matching(state: State, filters: GetTasks) -> Iterator[Task]:
    statuses = ("pending",) if filters.ready else get_args(TaskStatus)
    statuses = tuple(status for status in statuses if not filters.status or status in filters.status)
    tags = {tag.casefold() for tag in filters.tags}
    for has_ended in (False, True):
        lists = [
            state.tasks.by_urgency.rising(status) for status in statuses if (status in ENDED) == has_ended
        ]
        for task in heapq.merge(*lists, key=lambda task: (task.priority, task.n)):
            if (
                (not filters.workflow or filters.workflow in (task.workflow, task.workflow_id))
                and filters.assignee in (None, task.responsible)
                and filters.parent in (None, task.parent)
                and (not tags or tags <= {tag.casefold() for tag in task.tags})
                and (filters.ready is None or filters.ready == state.tasks.is_ready(task))
            ):
                yield task


TASK_HOME = Home(lambda state, command, _: command.task_id in state.tasks, id_argument="task_id")
_RELATIVES_HOME = Home(
    lambda state, command, _: any(other in state.tasks for other in (command.parent, *command.deps))
)
OPERATIONS = [
    Operation(
        "create_task",
        CreateTask,
        CreatedTask,
        create_and_show,
        scope="write",
        group="work",
        home=_RELATIVES_HOME,
    ),
    Operation(
        "update_task", UpdateTask, UpdatedTask, update_and_show, scope="write", group="work", home=TASK_HOME
    ),
    Operation("get_tasks", GetTasks, Tasks, get_tasks, scope="read", group="work", home=TASK_HOME),
]
