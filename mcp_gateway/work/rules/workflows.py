"""Starting a run of a workflow, and adding nodes to one."""

from collections import Counter
from typing import Annotated

from msgspec import Meta, Struct

from eventlog.events.workflows import Node, NodesAdded, WorkflowStarted
from mcp_gateway.core.arguments import (
    HIDDEN,
    NODES_MAX,
    TITLE_LENGTH_MAX,
    Command,
    Extras,
    Id,
    Name,
    NotBefore,
    Tags,
    Text,
    Title,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal, did_you_mean, listed
from mcp_gateway.core.results import Result
from mcp_gateway.core.views import title_from
from mcp_gateway.work.rules.dependencies import DEAD_ENDS, reconsider, refuse_cycles, require_task
from mcp_gateway.work.rules.runs import status_of
from mcp_gateway.work.rules.tasks import DEFAULT_PRIORITY, Priority, still_ahead
from projections.folds.state import State
from projections.folds.workflows import Workflow

RETRIES_MAX = 100


class NodeInput(Struct, frozen=True):
    id: Name
    task: Text | None = None
    deps: Annotated[tuple[Id, ...], Meta(max_length=NODES_MAX, extra={"distinct": True})] = ()
    assignee: Name | None = None
    retries: Annotated[int, Meta(ge=0, le=RETRIES_MAX)] = 0
    title: Annotated[Title, HIDDEN] | None = None
    description: Annotated[Text, HIDDEN] = ""
    priority: Annotated[Priority, HIDDEN] = DEFAULT_PRIORITY
    tags: Annotated[Tags, HIDDEN] = ()
    parent: Annotated[Id, HIDDEN] | None = None
    metadata: Annotated[Extras, HIDDEN] | None = None
    not_before: Annotated[NotBefore, HIDDEN] | None = None


class CreateWorkflowDag(Command, frozen=True, kw_only=True):
    """Start a workflow, or `add` to its run. Nodes are tasks, and take create_task's fields. The name alone
    runs it again."""

    name: Title
    nodes: Annotated[tuple[NodeInput, ...], Meta(max_length=NODES_MAX)] = ()
    add: bool = False


class Planned(Result, frozen=True):
    id: str
    added_from: int = 0  # The places, among the run's nodes, of those that this command added.
    added_until: int | None = None


def create_workflow_dag(draft: Draft, command: CreateWorkflowDag) -> Planned:
    state = draft.state
    if command.add:
        return _add_nodes(draft, command)
    last = state.workflows.runs.last(command.name)
    if last and status_of(state, last) == "running":
        raise Refusal(
            "conflict",
            f"Run {last.run} of {command.name!r} is still running. "
            "Pass `add` to give it these nodes, finish or cancel its tasks, or use another name.",
            run=last.run,
        )
    if not (command.nodes or last):
        hint = did_you_mean(command.name, state.workflows.runs.groups())
        raise Refusal("invalid", f"{command.name!r} has not run before, so it needs `nodes`.{hint}")
    run_id, number = draft.new_id("wf", command.name), last.run + 1 if last else 1
    run = Workflow(run_id, command.name, number, (), {}, draft.agent, draft.now)
    given = _nodes_of(state, last) if last and not command.nodes else command.nodes
    draft.emit(WorkflowStarted(run.id, run.name, run.run, _planned(draft, run, given)))
    return Planned(run.id, added_until=len(given))


def _add_nodes(draft: Draft, command: CreateWorkflowDag) -> Planned:
    state = draft.state
    if not (run := state.workflows.named(command.name)):
        hint = did_you_mean(command.name, state.workflows.runs.groups())
        raise Refusal("not_found", f"There is no workflow {command.name!r} to add to. Leave `add` out.{hint}")
    if not command.nodes:
        raise Refusal("invalid", "`add` needs the `nodes` to add.")
    had = len(run.task_ids)
    if had + len(command.nodes) > NODES_MAX:
        raise Refusal(
            "too_large", f"A run holds {NODES_MAX:,} nodes, and this one has {had:,}. Start another workflow."
        )
    draft.emit(NodesAdded(run.id, run.name, run.run, _planned(draft, run, command.nodes)))
    nodes = (state.tasks[task_id] for task_id in run.task_ids)
    if dead_end := next((node for node in nodes if node.status in DEAD_ENDS), None):
        reconsider(draft, dead_end, state.workflows[run.id].task_ids)
    return Planned(run.id, had, had + len(command.nodes))


def _planned(draft: Draft, run: Workflow, given: tuple[NodeInput, ...]) -> tuple[Node, ...]:
    ids = Counter([*map(run.node_id, run.task_ids), *(node.id for node in given)])
    repeated = [node_id for node_id, count in ids.items() if count > 1]
    if taken := repeated or [node.id for node in given if run.task_id(node.id) in draft.state.tasks]:
        raise Refusal("invalid", f"Each node needs an id of its own, and these repeat: {listed(taken)}.")
    nodes = tuple(_node(draft, run, node, ids) for node in given)
    # No node that the run has already can wait for a new one, so only the new ones can close a circle.
    refuse_cycles({node.id: node.deps for node in nodes})
    refuse_cycles({node.id: [run.node_id(node.parent)] for node in nodes if node.parent}, tie="`parent`")
    return nodes


def _node(draft: Draft, run: Workflow, given: NodeInput, node_ids: Counter[str]) -> Node:
    """A dep or a parent is named by its node's id, or by its task's."""
    deps = tuple(dict.fromkeys(dep if dep in node_ids else run.node_id(dep) for dep in given.deps))
    for dep in deps:
        if dep not in node_ids:
            raise Refusal(
                "invalid",
                f"The node {given.id!r} waits for {dep!r}, which is no node.{did_you_mean(dep, node_ids)}",
            )
    parent = given.parent
    if parent:
        parent = run.task_id(parent) if parent in node_ids else require_task(draft.state, parent).id
    return Node(
        given.id,
        *_title_and_description(given),
        deps,
        given.assignee,
        given.retries,
        given.priority,
        tags=given.tags,
        parent=parent,
        metadata=given.metadata or None,
        not_before=still_ahead(given.not_before, draft.now),
    )


def _title_and_description(given: NodeInput) -> tuple[str, str]:
    text = (given.task or "").strip()
    fits = len(text) <= TITLE_LENGTH_MAX and text.isprintable()
    title = given.title or (text if fits else title_from(text))
    if not title:
        raise Refusal("invalid", f"The node {given.id!r} needs a `task`, or a `title`.")
    return title, "\n\n".join(filter(None, ("" if text == title else text, given.description)))


def _nodes_of(state: State, run: Workflow) -> tuple[NodeInput, ...]:
    tasks = (state.tasks[task_id] for task_id in run.task_ids)
    return tuple(
        NodeInput(
            run.node_id(task.id),
            title=task.title or run.node_id(task.id),  # An erased node has none.
            description=task.description,
            deps=tuple(map(run.node_id, task.deps)),
            assignee=run.assignees.get(task.id),
            retries=task.retries,
            priority=task.priority,
            tags=task.tags,
            parent=task.parent and run.node_id(task.parent),
            metadata=task.metadata,
            not_before=task.not_before,
        )
        for task in tasks
    )
