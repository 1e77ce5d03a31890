"""The tools that write and list tasks, and how a task is shown."""

from datetime import datetime
from itertools import islice

from msgspec.structs import asdict, replace

from eventlog.events.event import Metadata
from eventlog.events.tasks import ENDED, TaskStatus
from mcp_gateway.core.results import Budget, Result, clipped
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.attempts import Attempt
from mcp_gateway.work.briefing import DepComment, Parent, attempts_within, parent_of
from mcp_gateway.work.finding import Twin, open_twins, ranked
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.rules.selection import GetTasks, matching
from mcp_gateway.work.rules.tasks import (
    CreateTask,
    Standing,
    UpdateTask,
    create_task,
    update_task,
)
from projections.folds.state import State
from projections.folds.tasks import Task, TaskHistory
from projections.history import queries

LISTED_DESCRIPTION_LENGTH = 300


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
    branch: str | None = None
    commit: str | None = None
    not_before: datetime | None = None


class CreatedTask(Result, frozen=True):
    id: str
    task: TaskView
    similar: tuple[Twin, ...] = ()


class UpdatedTask(Result, frozen=True):
    task: TaskView
    unblocked: tuple[str, ...]
    fencing_token: int | None = None


class TaskList(Result, frozen=True):
    tasks: list[TaskView]
    history: tuple[TaskHistory, ...] | None = None
    more: bool = False
    attempts: tuple[Attempt, ...] = ()  # These two come with a `task_id`.
    parent: Parent | None = None


def task_view(state: State, task: Task) -> TaskView:
    waiting_on = () if task.status in ENDED else tuple(state.tasks.waits_for(task))
    fields = {name: getattr(task, name) for name in TaskView.__struct_fields__ if hasattr(task, name)}
    fields["assignee"] = task.responsible
    return TaskView(**fields, ready=state.tasks.is_ready(task), waiting_on=waiting_on)


def as_left(state: State, left: Standing) -> TaskView:
    """The task as that write left it, whatever has happened to it since."""
    fields = {
        name: value for name, value in asdict(left).items() if name not in ("fencing_token", "unblocked")
    }
    return replace(task_view(state, state.tasks[left.id]), **fields)


async def create_and_show(call: Call, command: CreateTask) -> CreatedTask:
    left = await call.write(create_task, command, embed=True)
    if twins := await open_twins(call, call.state.tasks[left.id]):
        call.warn(
            f"[{twins[0].id}] is open and much like this task. If they are the same work, cancel this one."
        )
    return CreatedTask(left.id, as_left(call.state, left), twins)


async def update_and_show(call: Call, command: UpdateTask) -> UpdatedTask:
    left = await call.write(update_task, command, embed=(command.title, command.description) != (None, None))
    return UpdatedTask(as_left(call.state, left), left.unblocked, left.fencing_token)


async def get_tasks(call: Call, command: GetTasks) -> TaskList:
    state, budget = call.state, Budget(command.max_tokens)
    if command.task_id:
        task = require_task(state, command.task_id)
        shown = task_view(state, task)
        entries = await queries.task_history(call.checkpoint, state.name, [shown.id])
        attempts, parent = attempts_within(entries, budget), parent_of(state, task, budget)
        budget.left //= 2  # The history is in the reply twice: inside the task, and beside it.
        newest = tuple(reversed(budget.take(reversed(entries))))
        if budget.more:
            call.warn("These are the latest entries of its history: `get_history` pages through all of it.")
        return TaskList([replace(shown, history=newest)], newest, budget.more, attempts, parent)
    found = (
        await ranked(call, command) if command.query and command.query.strip() else matching(state, command)
    )
    views = (task_view(state, task) for task in islice(found, command.offset, None))
    tasks = budget.take(
        (replace(view, description=clipped(view.description, LISTED_DESCRIPTION_LENGTH)) for view in views),
        command.limit,
    )
    call.warn_of_more(budget, f"go on with offset={command.offset + len(tasks)}")
    return TaskList(tasks, more=budget.more)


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
    Operation("get_tasks", GetTasks, TaskList, get_tasks, scope="read", group="work", home=TASK_HOME),
]
