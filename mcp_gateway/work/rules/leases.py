"""Handing ready work to exactly one agent, for as long as its lease runs."""

from datetime import timedelta
from typing import Annotated

from msgspec.structs import replace

from eventlog.events.messages import address
from eventlog.events.tasks import LeaseLapsed, TaskHandedBack, TaskLeased, TaskUpdated
from mcp_gateway.core.arguments import (
    TTL_SECONDS,
    Id,
    Tags,
    Title,
    TtlSeconds,
    WaitSeconds,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.work.rules.checkouts import FromCheckout, announced_branch, checkout_of
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.rules.selection import GetTasks, matching
from mcp_gateway.work.rules.tasks import Standing, standing
from mcp_gateway.work.rules.transitions import can_make, status_after
from projections.folds.state import State
from projections.folds.tasks import Task


class ClaimTask(FromCheckout, frozen=True, kw_only=True):
    """Take the most urgent ready task, or `task_id`, under a lease that each update_task renews. `task` is
    null if none is ready."""

    task_id: Id | None = None
    workflow: Title | None = None
    tags: Tags = ()
    ttl_seconds: Annotated[TtlSeconds, described("Default 3600")] | None = None
    wait_seconds: WaitSeconds = 0


def available(state: State, command: ClaimTask, agent: str) -> Task | None:
    """The task that `agent` may lease now. A task assigned to another agent or role is kept for that one."""
    addresses = (None, *state.agents.addresses(agent))
    if command.task_id:
        task = require_task(state, command.task_id)
        return (
            task
            if can_make(state, task, "lease") and (task.assignee and address(task.assignee)) in addresses
            else None
        )
    ready = matching(state, GetTasks(ready=True, tags=command.tags, workflow=command.workflow))
    ours = (task for task in ready if (task.assignee and address(task.assignee)) in addresses)
    return next((task for task in ours if not state.tasks.order.waits_for_children(task)), None)


def claim_task(draft: Draft, command: ClaimTask) -> Standing | None:
    draft.require_name("Claiming")
    state = draft.state
    own = state.tasks.get(command.task_id)
    seconds, fixed_term = command.ttl_seconds or TTL_SECONDS, bool(command.ttl_seconds)
    if own and own.lease_expires_at and own.holder == draft.agent:
        expires_at = draft.now + timedelta(seconds=seconds)
        renewal = TaskUpdated(
            own.id, lease_expires_at=expires_at, lease_seconds=seconds, fixed_term=fixed_term
        )
        draft.emit(replace(renewal, **checkout_of(draft, command, own)))
        return standing(state, own.id, fencing_token=own.fencing_token)
    if task := available(state, command, draft.agent):
        status = status_after(state, task, "lease")
        draft.emit(TaskLeased(task.id, seconds, status, fixed_term, **checkout_of(draft, command)))
        return standing(state, task.id, fencing_token=state.n)
    return None


def lapse(draft: Draft, task: Task) -> None:
    """End a lease that ran out. The task loses its assignee too, unless that is a role."""
    assert task.holder
    status, branch = status_after(draft.state, task, "lapse"), announced_branch(draft.state, task.holder)
    draft.emit(LeaseLapsed(task.id, task.holder, status, _role_of(task), branch))
    message = f"Your lease on the task [{task.id}] ran out, and others may take it."
    draft.send_message(task.holder, "claim", message, about=task.id)


def hand_back(draft: Draft, task: Task) -> None:
    """The task keeps its last holder, whose late result still counts until another agent claims it."""
    assert task.worker
    status, branch = status_after(draft.state, task, "hand back"), announced_branch(draft.state, task.worker)
    draft.emit(TaskHandedBack(task.id, task.worker, status, _role_of(task), branch))


def _role_of(task: Task) -> str | None:
    return task.assignee if task.is_for_a_role else None
