"""Events of workflows, whose nodes are tasks."""

from datetime import datetime
from typing import Any, Self

from msgspec.structs import replace

from eventlog.events.event import Event, Metadata, Stored
from eventlog.events.tasks import TaskEvent, TaskStatus


class Node(Stored, frozen=True):
    id: str
    title: str = ""
    description: str = ""
    deps: tuple[str, ...] = ()
    assignee: str | None = None
    retries: int = 0
    priority: int = 2
    status: TaskStatus = "pending"
    tags: tuple[str, ...] = ()
    parent: str | None = None  # A task's id, which may be another node's.
    metadata: Metadata | None = None
    not_before: datetime | None = None


class PlanEvent(Event, frozen=True):
    """One event brings many nodes, so that a thousand fit in a commit."""

    subject_kind = "workflow"

    id: str
    name: str
    run: int
    nodes: tuple[Node, ...]

    @property
    def subject_name(self) -> str:
        return self.name

    def task_id(self, node_id: str) -> str:
        return f"{self.id}.{node_id}"

    def without_text_of(self, record_id: str) -> Self:
        nodes = [
            replace(node, title="", description="", tags=(), metadata=None)
            if record_id in (self.id, self.task_id(node.id))
            else node
            for node in self.nodes
        ]
        return replace(self, nodes=tuple(nodes))


class WorkflowStarted(PlanEvent, frozen=True):
    tag = "workflow_started"
    phrase = "started run {run} of the workflow {subject}"


class NodesAdded(PlanEvent, frozen=True):
    tag = "nodes_added"
    phrase = "added to run {run} of the workflow {subject}"

    @property
    def changes(self) -> dict[str, Any]:
        return {"nodes": len(self.nodes)}


PLAN_TAGS = (WorkflowStarted.tag, NodesAdded.tag)


class NodesEvent(TaskEvent, frozen=True):
    task_ids: tuple[str, ...]

    @property
    def changes(self) -> dict[str, Any]:
        return {"nodes": len(self.task_ids)}


class NodesBlocked(NodesEvent, frozen=True):
    """The task `id` failed or was cancelled, and the nodes in `task_ids` wait on it."""

    tag = "nodes_blocked"
    phrase = "blocked what waits on {subject}"

    status: TaskStatus = "blocked"


class NodesUnblocked(NodesEvent, frozen=True):
    tag = "nodes_unblocked"
    phrase = "unblocked what waits on {subject}"

    status: TaskStatus = "pending"
