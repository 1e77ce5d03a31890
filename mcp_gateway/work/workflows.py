"""Workflows: named graphs of tasks that can be run again and again."""

from datetime import datetime
from typing import Annotated

from msgspec.structs import asdict

from eventlog.events.tasks import TaskStatus
from mcp_gateway.core.arguments import (
    NODES_MAX,
    Arguments,
    Count,
    Limit,
    Title,
    described,
)
from mcp_gateway.core.refusals import Refusal, did_you_mean
from mcp_gateway.core.results import Budget, Result, snippet
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.rules.runs import RunSummary, summary
from mcp_gateway.work.rules.stalls import Outlook
from mcp_gateway.work.rules.workflows import CreateWorkflowDag, create_workflow_dag
from projections.folds.state import State
from projections.folds.workflows import Workflow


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
    not_before: datetime | None = None
    holder: str | None = None  # Who does or did the work, if that is not the assignee.


class StartedRun(Result, frozen=True):
    id: str
    run: int
    nodes: list[NodeView]
    more: bool = False


class Run(RunSummary, frozen=True, kw_only=True):
    nodes: list[NodeView]
    mermaid: str
    more: bool = False


class Runs(Result, frozen=True):
    workflows: list[RunSummary]
    more: bool = False


async def start_and_show(call: Call, command: CreateWorkflowDag) -> StartedRun:
    planned = await call.write(create_workflow_dag, command)
    workflow, tasks = call.state.workflows[planned.id], call.state.tasks
    added = [tasks[task_id] for task_id in workflow.task_ids[planned.added_from : planned.added_until]]
    # The caller sent these nodes and needs each one's task id, so the usual budget does not apply.
    budget = Budget(command.max_tokens or 100 * NODES_MAX)
    nodes = budget.take(
        NodeView(workflow.node_id(task.id), task.id, task.status, tasks.is_ready(task)) for task in added
    )
    return StartedRun(workflow.id, workflow.run, nodes, budget.more)


async def get_workflow(call: Call, command: GetWorkflow) -> Run | Runs:
    state, budget = call.state, Budget(command.max_tokens)
    outlook = Outlook(state, call.roster, call.now)
    if not command.name:
        runs = budget.take(summary(outlook, run) for run in state.workflows.latest()[command.offset :])
        call.warn_of_more(budget, f"go on with offset={command.offset + len(runs)}")
        return Runs(runs, budget.more)
    workflow = _find_run(state, command.name, command.run)
    budget.left = budget.left * 2 // 3  # The other third is for the Mermaid graph.
    nodes = budget.take(
        _node_view(state, workflow, task_id) for task_id in workflow.task_ids[command.offset :]
    )
    if budget.more:
        call.warn(
            f"There are {len(workflow.task_ids)} nodes: "
            f"go on with offset={command.offset + len(nodes)}, or raise `max_tokens`."
        )
    return Run(**asdict(summary(outlook, workflow)), nodes=nodes, mermaid=mermaid(nodes), more=budget.more)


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
        task.not_before,
        holder=None if task.credited == task.responsible else task.credited,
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
