"""Handing ready work to exactly one agent, for as long as its lease runs."""

import time
from datetime import timedelta
from typing import Annotated

from msgspec.structs import replace

from eventlog.events.tasks import TaskLeased, TaskUpdated
from mcp_gateway.core.arguments import Command, Id, Tags, Title, TtlSeconds, WaitSeconds, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.refusals import did_you_mean, listed
from mcp_gateway.core.results import Budget, Result, clipped
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.tasks import DepComment, GetTasks, Standing, TaskView, as_left, matching, standing
from projections.folds.state import State
from projections.folds.tasks import Task

COMMENT_LENGTH = 2000


class ClaimTask(Command, frozen=True, kw_only=True):
    """Take the most urgent ready task, or `task_id`, under a lease that each update_task renews. `task` is
    null if none is ready."""

    task_id: Id | None = None
    workflow: Title | None = None
    tags: Tags = ()
    ttl_seconds: Annotated[TtlSeconds, described("Default 3600")] = 3600
    wait_seconds: WaitSeconds = 0


class ClaimedTask(Result, frozen=True):
    task: TaskView | None
    fencing_token: int | None
    more: bool = False


def available(state: State, command: ClaimTask, agent: str) -> Task | None:
    """Work that is assigned to another agent is kept for that one."""
    if command.task_id:
        task = require_task(state, command.task_id)
        return task if state.tasks.is_ready(task) and task.assignee in (None, agent) else None
    ready = matching(state, GetTasks(ready=True, tags=command.tags, workflow=command.workflow))
    return next((task for task in ready if task.assignee in (None, agent)), None)


def claim_task(draft: Draft, command: ClaimTask) -> Standing | None:
    draft.require_name("Claiming")
    state = draft.state
    own = state.tasks.get(command.task_id)
    if own and own.lease_expires_at and own.holder == draft.agent:
        expires_at = draft.now + timedelta(seconds=command.ttl_seconds)
        draft.emit(TaskUpdated(own.id, lease_expires_at=expires_at, lease_seconds=command.ttl_seconds))
        return standing(state, own.id, fencing_token=own.fencing_token)
    if task := available(state, command, draft.agent):
        draft.emit(TaskLeased(task.id, command.ttl_seconds))
        return standing(state, task.id, fencing_token=state.n)
    return None


async def claim_when_ready(call: Call, command: ClaimTask) -> ClaimedTask:
    deadline = time.monotonic() + command.wait_seconds
    while (left := await call.write(claim_task, command)) is None:
        if not await call.wait(lambda: available(call.state, command, call.agent), deadline):
            call.warn(_why_none(call.state, command))
            return ClaimedTask(None, None)
    task, budget = as_left(call.state, left), Budget(command.max_tokens)
    deps = (call.state.tasks[dep] for dep in task.deps)
    comments = budget.take(
        DepComment(
            dep.id,
            dep.title,
            dep.ended_by,
            dep.closing_comment and clipped(dep.closing_comment, COMMENT_LENGTH),
        )
        for dep in deps
    )
    if budget.more:
        call.warn("Not every dep's comment fits: `get_tasks` has the others.")
    return ClaimedTask(replace(task, dep_comments=tuple(comments)), left.fencing_token, budget.more)


def _why_none(state: State, command: ClaimTask) -> str | None:
    if task := state.tasks.get(command.task_id):
        if task.status == "pending" and (waiting := state.tasks.unfinished_deps(task)):
            return f"[{task.id}] is not ready: it waits for {listed(waiting)}."
        return f"[{task.id}] is {task.status}" + (f", with {task.responsible}." if task.responsible else ".")
    if command.workflow and not state.workflows.named(command.workflow):
        return (
            f"There is no workflow {command.workflow!r}."
            f"{did_you_mean(command.workflow, state.workflows.runs.groups())}"
        )
    return None


_HOME = Home(
    lambda state, command, _: bool(command.task_id in state.tasks or state.workflows.named(command.workflow)),
    id_argument="task_id",
)
OPERATIONS = [
    Operation("claim_task", ClaimTask, ClaimedTask, claim_when_ready, scope="write", group="work", home=_HOME)
]
