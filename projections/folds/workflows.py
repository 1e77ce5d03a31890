"""Runs of workflows, and the tasks that are their nodes."""

from __future__ import annotations

from datetime import datetime
from typing import TYPE_CHECKING

from msgspec.structs import replace

from eventlog.events.workflows import NodesAdded, NodesBlocked, NodesUnblocked, WorkflowStarted
from eventlog.format.commits import Stamp
from projections.folds import tasks
from projections.folds.registry import folds
from projections.folds.table import Record, Table

if TYPE_CHECKING:
    from projections.folds.state import State


class Workflow(Record, frozen=True):
    table = "workflows"

    id: str
    name: str
    run: int
    task_ids: tuple[str, ...]
    assignees: dict[str, str]  # As first given, by task id: a lapsed lease clears a task's own.
    started_by: str
    started_at: datetime

    def task_id(self, node_id: str) -> str:
        return f"{self.id}.{node_id}"

    def node_id(self, task_id: str) -> str:
        return task_id.removeprefix(f"{self.id}.")


class WorkflowName(Record, frozen=True):
    """Lets a call that gives only a workflow's name find its workspace by a key."""

    table = "workflow_names"

    name: str


class WorkflowNode(Record, frozen=True):
    table = "workflow_nodes"

    task_id: str
    workflow_id: str
    node_id: str
    deps: tuple[str, ...]


class Workflows(Table[Workflow]):
    def __init__(self) -> None:
        super().__init__()
        self.runs = self.ordered(lambda workflow: ((workflow.name, workflow.run),))

    def latest(self) -> list[Workflow]:
        """Each workflow's latest run, the newest first."""
        runs = filter(None, map(self.runs.last, self.runs.groups()))
        return sorted(runs, key=lambda run: (run.started_at, run.name), reverse=True)

    def named(self, name: str | None) -> Workflow | None:
        """The latest run of that name, or the run with that id."""
        return self.runs.last(name) or self.get(name)


@folds(WorkflowStarted, NodesAdded)
def fold_plan(state: State, event: WorkflowStarted | NodesAdded, stamp: Stamp) -> list[Record]:
    run = state.workflows.get(event.id) or Workflow(
        event.id, event.name, event.run, (), {}, stamp.by, stamp.at
    )
    task_ids = tuple(event.task_id(node.id) for node in event.nodes)
    assignees = {event.task_id(node.id): node.assignee for node in event.nodes if node.assignee}
    records: list[Record] = [
        replace(run, task_ids=run.task_ids + task_ids, assignees=run.assignees | assignees),
        WorkflowName(event.name),
    ]
    for task_id, node in zip(task_ids, event.nodes, strict=True):
        records.append(WorkflowNode(task_id, event.id, node.id, node.deps))
        records += tasks.created(
            stamp,
            id=task_id,
            status=node.status,
            priority=node.priority,
            title=node.title,
            description=node.description,
            assignee=node.assignee,
            deps=tuple(map(event.task_id, node.deps)),
            workflow=event.name,
            workflow_id=event.id,
            retries=node.retries,
            tags=node.tags,
            parent=node.parent,
            metadata=node.metadata,
            not_before=node.not_before,
        )
    return records


@folds(NodesBlocked, NodesUnblocked)
def fold_blocking(state: State, event: NodesBlocked | NodesUnblocked, stamp: Stamp) -> list[Record]:
    blocked = isinstance(event, NodesBlocked)
    change = f"{'blocked' if blocked else 'unblocked'} by {event.id}"
    return [
        record
        for task_id in event.task_ids
        for record in tasks.changed(
            state.tasks[task_id], stamp, change, status=event.status, blocked_upstream=blocked
        )
    ]
