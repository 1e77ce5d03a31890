"""Which changes can bring a waiting agent a task."""

from collections.abc import Hashable, Iterable, Iterator

from eventlog.events.messages import address
from mcp_gateway.work.rules.followers import followers
from projections.folds.agents import has_new_standing
from projections.folds.state import Replacement, State
from projections.folds.tasks import Task


def offers(state: State, changes: list[Replacement]) -> set[str | None]:
    """The assignees, or None for anyone, of the tasks that may just have become ready."""
    return {
        task.assignee and address(task.assignee)
        for task in _near(state, changes)
        if state.tasks.is_ready(task)
    }


def _near(state: State, changes: list[Replacement]) -> Iterator[Task]:
    for record, before in changes:
        if not isinstance(record, Task):
            continue
        yield record
        if isinstance(before, Task) and _ties(before) != _ties(record):
            yield from followers(state, record)
            yield from state.tasks.order.descendants(record)
            yield from filter(None, [state.tasks.get(before.parent)])


def _ties(task: Task) -> Hashable:
    return task.status, task.deps, task.parent, task.not_before


def task_changes(_: State, changes: list[Replacement]) -> Iterable[str]:
    return (record.id for record, _ in changes if isinstance(record, Task))


def work_changes(_: State, changes: list[Replacement]) -> Iterable[None]:
    """Any change of a task, or the end of an agent: work may wait for an attempt's command to exit."""
    return (
        None for record, before in changes if isinstance(record, Task) or has_new_standing(record, before)
    )
