"""The graph between tasks: keeping it free of cycles, and what one task's end means for those after it."""

from collections.abc import Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from eventlog.events.workflows import NodesBlocked, NodesUnblocked
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.work.rules.transitions import TRANSITIONS, can_make
from projections.folds.state import State
from projections.folds.tasks import Task

DEAD_ENDS = ("failed", "cancelled")


def require_task(state: State, task_id: str) -> Task:
    if task := state.tasks.get(task_id):
        return task
    raise Refusal("not_found", f"There is no task {task_id!r} in {state.name!r}. `get_tasks` lists them.")


def refuse_cycles(graph: Mapping[str, Iterable[str]], *, tie: str = "dep") -> None:
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        path = list(reversed(error.args[1]))
        raise Refusal(
            "invalid",
            f"These would wait for each other: {' -> '.join(path[:50])}. Take one {tie} out.",
            cycle=path[:50],
        ) from None


def check(
    state: State, task_id: str, deps: tuple[str, ...], parent: str | None, *, workflow_id: str | None = None
) -> None:
    for dep in deps:
        if dep != task_id and require_task(state, dep).workflow_id != workflow_id and workflow_id:
            raise Refusal(
                "invalid",
                f"A workflow's node can wait only for nodes of the same run, and [{dep}] is not one.",
            )
    # The graph is walked only where a circle could close: through a new tie, and one that leads back here.
    before = state.tasks.get(task_id)
    if task_id in deps or (before and set(deps) - set(before.deps) and state.tasks.waiting_on(task_id)):
        graph, unvisited = {task_id: deps}, list(deps)
        while unvisited:
            if (current := unvisited.pop()) not in graph:
                graph[current] = state.tasks[current].deps
                unvisited += graph[current]
        refuse_cycles(graph)
    may_be_ancestor = before and before.parent != parent and state.tasks.children_of(task_id)
    while parent:
        if parent == task_id:
            raise Refusal(
                "invalid", f"That would make [{task_id}] its own ancestor. Choose another `parent`."
            )
        grandparent = require_task(state, parent).parent
        parent = grandparent if may_be_ancestor else None


def propagate(draft: Draft, before: Task) -> list[str]:
    """Block or free the nodes after a task that has changed. Returns the tasks that it made ready."""
    tasks = draft.state.tasks
    task = tasks[before.id]
    dead_end_moved = (before.status in DEAD_ENDS) != (task.status in DEAD_ENDS)
    if task.workflow_id and (dead_end_moved or task.deps != before.deps or before.blocked_upstream):
        reconsider(draft, task, draft.state.workflows[task.workflow_id].task_ids)
    if task.status != "completed" or before.status == "completed":
        return []
    waiters = (
        each for waiter in tasks.waiting_on(task.id) for each in (waiter, *tasks.order.descendants(waiter))
    )
    return list(dict.fromkeys(waiter.id for waiter in waiters if tasks.is_ready(waiter)))


def reconsider(draft: Draft, cause: Task, task_ids: tuple[str, ...]) -> None:
    """Block the nodes of a run that wait on a dead end, and free those that no longer do."""
    tasks, doomed = draft.state.tasks, set[str]()
    for task_id in TopologicalSorter({task_id: tasks[task_id].deps for task_id in task_ids}).static_order():
        node = tasks[task_id]
        if node.status != "completed" and any(
            dep in doomed or tasks[dep].status in DEAD_ENDS for dep in node.deps
        ):
            doomed.add(task_id)
    nodes = [tasks[task_id] for task_id in task_ids]
    blocked = tuple(node.id for node in nodes if node.id in doomed and can_make(draft.state, node, "block"))
    freed = tuple(node.id for node in nodes if node.id not in doomed and node.blocked_upstream)
    if blocked:
        draft.emit(NodesBlocked(cause.id, blocked, TRANSITIONS["block"].after))
    if freed:
        draft.emit(NodesUnblocked(cause.id, freed, TRANSITIONS["unblock"].after))
