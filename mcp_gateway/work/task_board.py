"""Tasks as the owner sees them: in columns, one for each status, or one with all that happened to it."""

import heapq
from itertools import islice
from typing import Any, get_args

from msgspec.structs import replace

from eventlog.events.tasks import ENDED, TaskStatus, TaskUpdated
from mcp_gateway.core.arguments import Arguments, Id, Limit, Name
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.tasks import TASK_HOME, TaskView, task_view
from projections.folds.tasks import Task, TaskHistory, Tasks, facet
from projections.history import queries

TASKS_MAX = 1000
STEPS_MAX = 200
LONG_FIELDS = ("description", "metadata")


class GetTaskBoard(Arguments, frozen=True, kw_only=True):
    """Up to `limit` tasks of each status: open ones by urgency, ended ones newest first."""

    assignee: Name | None = None
    limit: Limit = 20


class InspectTask(Arguments, frozen=True, kw_only=True):
    """A task with its latest steps, newest first, and the titles of the tasks that it names."""

    task_id: Id


class Step(Result, frozen=True):
    entry: TaskHistory
    values: dict[str, Any]  # What an update set each of the entry's `fields` to, except the long ones.


class InspectedTask(Result, frozen=True):
    task: TaskView
    assigned_to: str | None  # As it was given. The task's `assignee` may be its holder.
    run: int | None
    steps: list[Step]
    more: bool
    titles: dict[str, str]
    seen_n: int  # For `update_task`.


class StatusColumn(Result, frozen=True):
    status: TaskStatus
    total: int
    tasks: list[TaskView]


class TaskBoard(Result, frozen=True):
    columns: list[StatusColumn]


async def get_task_board(call: Call, command: GetTaskBoard) -> TaskBoard:
    state, limit = call.state, min(command.limit, TASKS_MAX)

    def column(status: TaskStatus) -> StatusColumn:
        total, first = _first_of(state.tasks, status, command.assignee, limit)
        return StatusColumn(
            status, total, [replace(task_view(state, task), description="") for task in first]
        )

    return TaskBoard([column(status) for status in get_args(TaskStatus)])


def _first_of(tasks: Tasks, status: TaskStatus, name: str | None, limit: int) -> tuple[int, list[Task]]:
    """With the count of all."""
    if not name:
        ordered = tasks.last_changed.falling(status) if status in ENDED else tasks.by_urgency.rising(status)
        return tasks.by_urgency.count(status), list(islice(ordered, limit))
    among = (
        tasks.ended_with.rising(facet("agent", name)) if status in ENDED else tasks.by_urgency.rising(status)
    )
    found = [task for task in among if task.status == status and _is_for(task, name)]
    first = heapq.nlargest(limit, found, key=lambda t: t.updated_at) if status in ENDED else found[:limit]
    return len(found), first


def _is_for(task: Task, name: str) -> bool:
    return name.casefold() in (
        (task.responsible or "").casefold(),
        (task.credited or "").casefold(),
    )


async def inspect_task(call: Call, command: InspectTask) -> InspectedTask:
    state = call.state
    task = require_task(state, command.task_id)
    shown, seen_n = task_view(state, task), state.n
    entries = await queries.task_history(call.checkpoint, state.name, [task.id])
    updates = await queries.events(
        call.checkpoint,
        state.name,
        reader=None,
        limit=STEPS_MAX,
        subjects=[task.id],
        types=[TaskUpdated.tag],
        newest_first=True,
    )
    values = {
        row.n: {name: value for name, value in row.event.changes.items() if name not in LONG_FIELDS}
        for row in updates
    }
    steps = [Step(entry, values.get(entry.n, {})) for entry in reversed(entries[-STEPS_MAX:])]
    named = {task.parent, *task.deps, *shown.waiting_on}
    for step in steps:
        # A node's entry may read "blocked by ID".
        named |= {
            step.entry.change.partition(" by ")[2],
            step.values.get("parent"),
            *step.values.get("deps", ()),
        }
    workflow = state.workflows.get(task.workflow_id)
    return InspectedTask(
        shown,
        task.assignee,
        workflow.run if workflow else None,
        steps,
        len(entries) > STEPS_MAX,
        {other.id: other.title for other in map(state.tasks.get, named) if other},
        seen_n,
    )


OPERATIONS = [
    Operation("get_task_board", GetTaskBoard, TaskBoard, get_task_board, scope="read"),
    Operation("inspect_task", InspectTask, InspectedTask, inspect_task, scope="read", home=TASK_HOME),
]
