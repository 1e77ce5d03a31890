"""Which tasks pass a filter, in the order in which they are listed and handed out."""

import heapq
from collections.abc import Iterator
from typing import Annotated, get_args

from msgspec import Meta

from eventlog.events.tasks import ENDED, TaskStatus
from mcp_gateway.core.arguments import HIDDEN, Arguments, Count, Id, Limit, Name, Tags, Text, Title, described
from projections.folds.state import State
from projections.folds.tasks import Task


class GetTasks(Arguments, frozen=True, kw_only=True):
    """List tasks, open and most urgent first. With `task_id`, that task and its whole history."""

    task_id: Id | None = None
    query: Text | None = None
    status: Annotated[tuple[TaskStatus, ...], Meta(extra={"advertised_singly": True})] = ()
    assignee: Name | None = None
    tags: Tags = ()
    ready: bool | None = None
    limit: Limit = 50
    parent: Annotated[Id, HIDDEN] | None = None
    workflow: Annotated[Title, HIDDEN] | None = None
    offset: Annotated[Count, described("Skip this many")] = 0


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
                and filters.assignee in (None, task.responsible, task.assignee)
                and filters.parent in (None, task.parent)
                and (not tags or tags <= {tag.casefold() for tag in task.tags})
                and (filters.ready is None or filters.ready == state.tasks.is_ready(task))
            ):
                yield task
