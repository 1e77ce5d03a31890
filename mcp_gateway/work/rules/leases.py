"""Handing ready work to exactly one agent, for as long as its lease runs."""

from datetime import timedelta
from typing import Annotated

from eventlog.events.tasks import LeaseLapsed, TaskLeased, TaskUpdated
from mcp_gateway.core.arguments import Command, Id, Tags, Title, TtlSeconds, WaitSeconds, described
from mcp_gateway.core.draft import Draft
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.rules.selection import GetTasks, matching
from mcp_gateway.work.rules.tasks import Standing, standing
from mcp_gateway.work.rules.transitions import can_make, status_after
from projections.folds.state import State
from projections.folds.tasks import Task


class ClaimTask(Command, frozen=True, kw_only=True):
    """Take the most urgent ready task, or `task_id`, under a lease that each update_task renews. `task` is
    null if none is ready."""

    task_id: Id | None = None
    workflow: Title | None = None
    tags: Tags = ()
    ttl_seconds: Annotated[TtlSeconds, described("Default 3600")] = 3600
    wait_seconds: WaitSeconds = 0


def available(state: State, command: ClaimTask, agent: str) -> Task | None:
    """The task that `agent` may lease now. A task assigned to another agent is kept for that agent."""
    if command.task_id:
        task = require_task(state, command.task_id)
        return task if can_make(state, task, "lease") and task.assignee in (None, agent) else None
    ready = matching(state, GetTasks(ready=True, tags=command.tags, workflow=command.workflow))
    ours = (task for task in ready if task.assignee in (None, agent))
    return next((task for task in ours if not state.tasks.order.waits_for_children(task)), None)


def claim_task(draft: Draft, command: ClaimTask) -> Standing | None:
    draft.require_name("Claiming")
    state = draft.state
    own = state.tasks.get(command.task_id)
    if own and own.lease_expires_at and own.holder == draft.agent:
        expires_at = draft.now + timedelta(seconds=command.ttl_seconds)
        draft.emit(TaskUpdated(own.id, lease_expires_at=expires_at, lease_seconds=command.ttl_seconds))
        return standing(state, own.id, fencing_token=own.fencing_token)
    if task := available(state, command, draft.agent):
        draft.emit(TaskLeased(task.id, command.ttl_seconds, status_after(state, task, "lease")))
        return standing(state, task.id, fencing_token=state.n)
    return None


def lapse(draft: Draft, task: Task) -> None:
    """End a lease that ran out. The task loses its assignee too, so anyone may take it."""
    assert task.holder
    draft.emit(LeaseLapsed(task.id, task.holder, status_after(draft.state, task, "lapse"), assignee=None))
    message = f"Your lease on the task [{task.id}] ran out, and others may take it."
    draft.send_message(task.holder, "claim", message, about=task.id)
