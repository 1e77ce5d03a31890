"""Events of workflows, whose nodes are tasks."""

from typing import Self

from msgspec.structs import replace

from eventlog.events.event import Event, Stored


class Node(Stored, frozen=True):
    id: str
    title: str = ""
    description: str = ""
    deps: tuple[str, ...] = ()
    assignee: str | None = None
    retries: int = 0


class WorkflowStarted(Event, frozen=True):
    """One event for the whole run, so that a thousand nodes fit in a commit."""

    tag = "workflow_started"

    id: str
    name: str
    run: int
    nodes: tuple[Node, ...]

    def task_id(self, node_id: str) -> str:
        return f"{self.id}.{node_id}"

    def without_text_of(self, record_id: str) -> Self:
        nodes = [
            replace(node, title="", description="") if record_id in (self.id, self.task_id(node.id)) else node
            for node in self.nodes
        ]
        return replace(self, nodes=tuple(nodes))


class NodesBlocked(Event, frozen=True):
    """The task `id` failed or was cancelled, and these wait on it."""

    tag = "nodes_blocked"

    id: str
    task_ids: tuple[str, ...]


class NodesUnblocked(Event, frozen=True):
    tag = "nodes_unblocked"

    id: str
    task_ids: tuple[str, ...]
