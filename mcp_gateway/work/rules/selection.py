"""Which tasks pass a filter, in the order in which they are listed and handed out."""

import heapq
from collections.abc import Iterable, Iterator
from operator import attrgetter
from typing import Annotated, get_args

from msgspec import Meta

from eventlog.events.tasks import ENDED, TaskStatus
from mcp_gateway.core.arguments import HIDDEN, Arguments, Count, Id, Limit, Name, Tags, Text, Title, described
from projections.folds.state import State
from projections.folds.tasks import Task, Tasks, facet

_urgency = attrgetter("urgency")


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
    if filters.ready and not state.tasks.order.first_ready:
        return
    statuses = ("pending",) if filters.ready else get_args(TaskStatus)
    statuses = tuple(status for status in statuses if not filters.status or status in filters.status)
    tags = {tag.casefold() for tag in filters.tags}
    for has_ended in (False, True):
        wanted = [status for status in statuses if (status in ENDED) == has_ended]
        for task in _by_urgency(state.tasks, wanted, filters if has_ended else None):
            if (
                (not filters.workflow or filters.workflow in (task.workflow, task.workflow_id))
                and filters.assignee in (None, task.responsible, task.assignee)
                and filters.parent in (None, task.parent)
                and (not tags or tags <= {tag.casefold() for tag in task.tags})
                and (filters.ready is None or filters.ready == state.tasks.is_ready(task))
            ):
                yield task


def _by_urgency(tasks: Tasks, statuses: list[TaskStatus], narrowed_by: GetTasks | None) -> Iterable[Task]:
    """Ended tasks are many and on disk, so an index picks those that can pass the filters."""
    if (filters := narrowed_by) and statuses:
        if filters.parent:
            children = sorted(tasks.children_of(filters.parent), key=_urgency)
            return (task for task in children if task.status in statuses)
        facets = [
            *([facet("workflow", filters.workflow)] if filters.workflow else []),
            *([facet("agent", filters.assignee)] if filters.assignee else []),
            *(facet("tag", tag) for tag in filters.tags),
        ]
        if facets:
            return (task for task in tasks.ended_with.rising(facets[0]) if task.status in statuses)
    return heapq.merge(*map(tasks.by_urgency.rising, statuses), key=_urgency)
