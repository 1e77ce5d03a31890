"""The tasks in columns, one for each status."""

import heapq
from typing import get_args

from msgspec.structs import replace

from eventlog.events.tasks import ENDED, TaskStatus
from mcp_gateway.core.arguments import Arguments, Limit, Name
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.tasks import TaskView, task_view

TASKS_MAX = 1000


class GetTaskBoard(Arguments, frozen=True, kw_only=True):
    """Up to `limit` tasks of each status: open ones by urgency, ended ones newest first."""

    assignee: Name | None = None
    limit: Limit = 20


class StatusColumn(Result, frozen=True):
    status: TaskStatus
    total: int
    tasks: list[TaskView]


class TaskBoard(Result, frozen=True):
    columns: list[StatusColumn]


async def get_task_board(call: Call, command: GetTaskBoard) -> TaskBoard:
    state, limit = call.state, min(command.limit, TASKS_MAX)

    def column(status: TaskStatus) -> StatusColumn:
        tasks = [
            t for t in state.tasks.by_urgency.rising(status) if command.assignee in (None, t.responsible)
        ]
        first = heapq.nlargest(limit, tasks, key=lambda t: t.updated_at) if status in ENDED else tasks[:limit]
        return StatusColumn(
            status, len(tasks), [replace(task_view(state, task), description="") for task in first]
        )

    return TaskBoard([column(status) for status in get_args(TaskStatus)])


OPERATIONS = [Operation("get_task_board", GetTaskBoard, TaskBoard, get_task_board, scope="read")]
