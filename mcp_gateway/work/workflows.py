"""Workflows: named graphs of tasks that can be run again and again."""

from collections import Counter
from datetime import datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import asdict

from eventlog.events.tasks import TaskStatus
from eventlog.events.workflows import Node, WorkflowStarted
from mcp_gateway.core.arguments import (
    NODES_MAX,
    TITLE_LENGTH_MAX,
    Arguments,
    Command,
    Count,
    Limit,
    Name,
    Text,
    Title,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, did_you_mean, listed
from mcp_gateway.core.results import Budget, Result, snippet
from mcp_gateway.memory.rules.views import title_from
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.rules.dependencies import refuse_cycles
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
    """Start a workflow: each node is a task that is ready once its `deps` are completed. Give just the name
    to run it again."""

    name: Title
    nodes: Annotated[tuple[NodeInput, ...], Meta(max_length=NODES_MAX)] = ()


class GetWorkflow(Arguments, frozen=True, kw_only=True):
    """A workflow's status and nodes, with a Mermaid graph. With no name, all workflows."""

    name: Title | None = None
    run: Limit | None = None
    offset: Annotated[Count, described("Skip this many")] = 0


class NodeView(Result, frozen=True):
    id: str
    task_id: str
    status: TaskStatus
    ready: bool
    task: str | None = None
    deps: tuple[str, ...] | None = None
    assignee: str | None = None
    retries_left: int = 0


class RunId(Result, frozen=True):
    id: str


class StartedRun(Result, frozen=True):
    id: str
    run: int
    nodes: list[NodeView]
    more: bool = False


class RunSummary(Result, frozen=True):
    id: str
    name: str
    run: int
    status: WorkflowStatus
    counts: dict[str, int]
    started_by: str
    started_at: datetime


class Run(RunSummary, frozen=True):
    nodes: list[NodeView]
    mermaid: str
    more: bool = False


class Runs(Result, frozen=True):
    workflows: list[RunSummary]
    more: bool = False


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
        )
        for task in tasks
    )


async def start_and_show(call: Call, command: CreateWorkflowDag) -> StartedRun:
    started = await call.write(create_workflow_dag, command)
    workflow = call.state.workflows[started.id]
    # The caller sent these nodes and needs each one's task id, so the usual budget does not apply.
    budget = Budget(command.max_tokens or 100 * NODES_MAX)
    tasks = call.state.tasks
    nodes = budget.take(
        NodeView(workflow.node_id(task_id), task_id, "pending", not tasks[task_id].deps)
        for task_id in workflow.task_ids
    )
    return StartedRun(workflow.id, workflow.run, nodes, budget.more)


async def get_workflow(call: Call, command: GetWorkflow) -> Run | Runs:
    state, budget = call.state, Budget(command.max_tokens)
    if not command.name:
        latest = [run for name in state.workflows.runs.groups() if (run := state.workflows.runs.last(name))]
        latest.sort(key=lambda run: (run.started_at, run.name), reverse=True)
        runs = budget.take(summary(state, run) for run in latest[command.offset :])
        call.warn_of_more(budget, f"go on with offset={command.offset + len(runs)}")
        return Runs(runs, budget.more)
    workflow = _find_run(state, command.name, command.run)
    budget.left = budget.left * 2 // 3  # The rest is the graph's.
    nodes = budget.take(
        _node_view(state, workflow, task_id) for task_id in workflow.task_ids[command.offset :]
    )
    if budget.more:
        call.warn(
            f"There are {len(workflow.task_ids)} nodes: "
            f"go on with offset={command.offset + len(nodes)}, or raise `max_tokens`."
        )
    return Run(**asdict(summary(state, workflow)), nodes=nodes, mermaid=mermaid(nodes), more=budget.more)


def _find_run(state: State, name: str, run: int | None) -> Workflow:
    last = state.workflows.named(name)
    if last is None:
        raise Refusal(
            "not_found",
            f"There is no workflow {name!r} in {state.name!r}."
            f"{did_you_mean(name, state.workflows.runs.groups())}",
        )
    if found := next(state.workflows.runs.rising(last.name, start=run or last.run), None):
        return found
    raise Refusal("not_found", f"{name!r} has no run {run}. It has 1 to {last.run}.")


def _node_view(state: State, workflow: Workflow, task_id: str) -> NodeView:
    task = state.tasks[task_id]
    deps = tuple(map(workflow.node_id, task.deps))
    return NodeView(
        workflow.node_id(task_id),
        task_id,
        task.status,
        state.tasks.is_ready(task),
        task.title,
        deps,
        task.responsible,
        task.retries - task.retries_used,
    )


def mermaid(nodes: list[NodeView]) -> str:
    """Nodes go by their place and labels are escaped, so that no user's text is read as Mermaid."""
    places = {node.id: f"n{place}" for place, node in enumerate(nodes)}

    def label(node: NodeView) -> str:
        text = f"{node.id}: {snippet(node.task or '', 40)} ({'ready' if node.ready else node.status})"
        return "".join(c if c.isalnum() or c in " :.,_-()/…" else f"#{ord(c)};" for c in text)

    boxes = [f'  {places[node.id]}["{label(node)}"]' for node in nodes]
    arrows = [
        f"  {places[dep]} --> {places[node.id]}" for node in nodes for dep in node.deps or () if dep in places
    ]
    return "\n".join(["graph TD", *boxes, *arrows])


_HOME = Home(lambda state, command, _: state.workflows.named(command.name) is not None)
OPERATIONS = [
    Operation(
        "create_workflow_dag",
        CreateWorkflowDag,
        StartedRun,
        start_and_show,
        scope="write",
        group="work",
        home=_HOME,
    ),
    Operation("get_workflow", GetWorkflow, Run | Runs, get_workflow, scope="read", group="work", home=_HOME),
]
