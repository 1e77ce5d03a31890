"""Starting a run of a workflow, and telling whether one is still going."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

from eventlog.events.workflows import Node, WorkflowStarted
from mcp_gateway.core.arguments import (
    NODES_MAX,
    TITLE_LENGTH_MAX,
    Command,
    Name,
    Text,
    Title,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, did_you_mean, listed
from mcp_gateway.core.results import Result
from mcp_gateway.core.views import title_from
from mcp_gateway.work.rules.dependencies import refuse_cycles
from mcp_gateway.work.rules.tasks import DEFAULT_PRIORITY
from projections.folds.state import State
from projections.folds.workflows import Workflow

RETRIES_MAX = 100

WorkflowStatus = Literal["running", "completed", "failed", "cancelled"]


class NodeInput(Struct, frozen=True):
    id: Name
    task: Text
    deps: Annotated[tuple[Name, ...], Meta(max_length=NODES_MAX, extra={"distinct": True})] = ()
    assignee: Name | None = None
    retries: Annotated[int, Meta(ge=0, le=RETRIES_MAX)] = 0


class CreateWorkflowDag(Command, frozen=True, kw_only=True):
    """Start a workflow: each node is a task that waits for its `deps`. The name alone runs it again."""

    name: Title
    nodes: Annotated[tuple[NodeInput, ...], Meta(max_length=NODES_MAX)] = ()


class RunId(Result, frozen=True):
    id: str


class RunSummary(Result, frozen=True):
    id: str
    name: str
    run: int
    status: WorkflowStatus
    counts: dict[str, int]
    started_by: str
    started_at: datetime


def summary(state: State, workflow: Workflow) -> RunSummary:
    tasks = [state.tasks[task_id] for task_id in workflow.task_ids]
    counts = Counter(str(task.status) for task in tasks)
    status: WorkflowStatus
    if any(
        task.status in ("pending", "in_progress", "blocked") and not task.blocked_upstream for task in tasks
    ):
        status = "running"
    else:
        status = "failed" if counts["failed"] else "cancelled" if counts["cancelled"] else "completed"
    return RunSummary(
        workflow.id,
        workflow.name,
        workflow.run,
        status,
        dict(counts),
        workflow.started_by,
        workflow.started_at,
    )


def create_workflow_dag(draft: Draft, command: CreateWorkflowDag) -> RunId:
    state = draft.state
    last = state.workflows.runs.last(command.name)
    if last and summary(state, last).status == "running":
        raise Refusal(
            "conflict",
            f"Run {last.run} of {command.name!r} is still running. "
            "Finish or cancel its tasks, or use another name.",
            run=last.run,
        )
    if command.nodes:
        _check_graph(command.nodes)
        nodes = tuple(map(_node, command.nodes))
    elif last:
        nodes = _nodes_of(state, last)
    else:
        hint = did_you_mean(command.name, state.workflows.runs.groups())
        raise Refusal("invalid", f"{command.name!r} has not run before, so it needs `nodes`.{hint}")
    started = WorkflowStarted(
        draft.new_id("wf", command.name), command.name, last.run + 1 if last else 1, nodes
    )
    draft.emit(started)
    return RunId(started.id)


def _check_graph(nodes: tuple[NodeInput, ...]) -> None:
    ids = Counter(node.id for node in nodes)
    if repeated := [node_id for node_id, count in ids.items() if count > 1]:
        raise Refusal("invalid", f"Each node needs an id of its own, and these repeat: {listed(repeated)}.")
    for node in nodes:
        for dep in node.deps:
            if dep not in ids:
                raise Refusal(
                    "invalid",
                    f"The node {node.id!r} waits for {dep!r}, which is no node.{did_you_mean(dep, ids)}",
                )
    refuse_cycles({node.id: node.deps for node in nodes})


def _node(given: NodeInput) -> Node:
    text = given.task.strip()
    fits = len(text) <= TITLE_LENGTH_MAX and text.isprintable()
    return Node(
        given.id,
        text if fits else title_from(text),
        "" if fits else text,
        given.deps,
        given.assignee,
        given.retries,
        DEFAULT_PRIORITY,
    )


def _nodes_of(state: State, workflow: Workflow) -> tuple[Node, ...]:
    tasks = (state.tasks[task_id] for task_id in workflow.task_ids)
    return tuple(
        Node(
            workflow.node_id(task.id),
            task.title,
            task.description,
            tuple(map(workflow.node_id, task.deps)),
            workflow.assignees.get(task.id),
            task.retries,
            DEFAULT_PRIORITY,
        )
        for task in tasks
    )
