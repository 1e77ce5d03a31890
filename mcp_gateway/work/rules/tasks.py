"""Creating and changing tasks. Handing them out is in `leases`."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec import Meta
from msgspec.structs import replace

from eventlog.events.messages import address
from eventlog.events.tasks import TaskCreated, TaskRetried, TaskStatus, TaskTakenOver, TaskUpdated
from mcp_gateway.core.arguments import (
    HIDDEN,
    Command,
    Extras,
    Id,
    Ids,
    Name,
    NewId,
    NotBefore,
    Note,
    Serial,
    Tags,
    Text,
    Title,
    described,
)
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.records import differences
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Result
from mcp_gateway.core.times import NEVER
from mcp_gateway.work.rules import dependencies
from mcp_gateway.work.rules.checkouts import FromCheckout, checkout_of
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.rules.transitions import TRANSITIONS, can_make, status_after
from projections.folds.state import State
from projections.folds.tasks import Task

DEFAULT_PRIORITY = 2
_NAMED = {"critical": 0, "urgent": 0, "high": 1, "medium": 2, "normal": 2, "low": 3, "backlog": 4}

Priority = Annotated[
    int,
    Meta(
        ge=0,
        le=4,
        description="0 (most urgent) to 4",
        extra={
            "named": _NAMED | {f"p{n}": n for n in range(5)},
            "offered_as": ("P0", "P1", "P2", "P3", "P4"),
        },
    ),
]
CLEARABLE = Meta(extra={"may_be_blank": True})  # An empty text takes the value away.


class CreateTask(Command, frozen=True, kw_only=True):
    """Add a task to the shared queue. It is ready once its `deps` are completed."""

    title: Title
    description: Text = ""
    assignee: Name | None = None
    deps: Ids = ()
    priority: Priority = DEFAULT_PRIORITY
    tags: Tags = ()
    parent: Id | None = None
    id: NewId | None = None
    not_before: Annotated[NotBefore, described("Such as 7d")] | None = None
    metadata: Annotated[Extras, HIDDEN] | None = None


class UpdateTask(FromCheckout, frozen=True, kw_only=True):
    """Change a task's status or fields, or comment on it. Once it is leased, only its holder sets the
    status, unless `takeover`."""

    task_id: Id
    status: TaskStatus | None = None
    comment: Note | None = None
    title: Title | None = None
    description: Text | None = None
    assignee: Annotated[Name, CLEARABLE] | None = None
    deps: Ids | None = None
    priority: Priority | None = None
    tags: Tags | None = None
    parent: Annotated[Id, CLEARABLE] | None = None
    not_before: NotBefore | None = None
    fencing_token: Serial | None = None
    takeover: bool = False
    # The last event that the caller saw. A later change of status, assignee or holder refuses the call.
    seen_n: Annotated[Serial, HIDDEN] | None = None
    metadata: Annotated[Extras, HIDDEN] | None = None


class Standing(Result, frozen=True):
    """Where a write left a task. It holds none of the task's text, so it can be stored for retries."""

    id: str
    status: TaskStatus
    assignee: str | None
    ready: bool
    updated_at: datetime
    holder: str | None = None
    lease_expires_at: datetime | None = None
    fencing_token: int | None = None
    unblocked: tuple[str, ...] = ()


def standing(
    state: State, task_id: str, *, fencing_token: int | None = None, unblocked: Iterable[str] = ()
) -> Standing:
    task = state.tasks[task_id]
    ready = state.tasks.is_ready(task)
    return Standing(
        task.id,
        task.status,
        task.responsible,
        ready,
        task.updated_at,
        task.holder,
        task.lease_expires_at,
        fencing_token,
        tuple(unblocked),
    )


def create_task(draft: Draft, command: CreateTask) -> Standing:
    state = draft.state
    if command.id in state.tasks:
        raise Refusal(
            "conflict",
            f"There is already a task {command.id!r}. Change it with `update_task`, or choose another id.",
        )
    task_id = command.id or draft.new_id("task", command.title)
    draft.warn_if_ended(command.assignee, "so nobody may take this task")
    dependencies.check(state, task_id, command.deps, command.parent)
    draft.emit(
        TaskCreated(
            task_id,
            status="pending",
            priority=command.priority,
            title=command.title,
            description=command.description,
            assignee=command.assignee,
            tags=command.tags,
            parent=command.parent,
            deps=command.deps,
            metadata=command.metadata or None,
            not_before=still_ahead(command.not_before, draft.now),
        )
    )
    return standing(state, task_id)


def still_ahead(not_before: datetime | None, now: datetime) -> datetime | None:
    """A time that has passed holds nothing back, which is how "now" lifts a hold."""
    if not_before == NEVER:
        raise Refusal(
            "invalid",
            '`not_before` cannot be "never". To hold a task with no date, set its status to "blocked". '
            'For no hold, leave it out, or pass "now".',
        )
    return not_before if not_before and now < not_before else None


def update_task(draft: Draft, command: UpdateTask) -> Standing:
    state = draft.state
    task = require_task(state, command.task_id)
    if command.seen_n and command.seen_n < max(task.offered_n, task.fencing_token or 0):
        raise Refusal("conflict", f"[{task.id}] has changed since you saw it, and is {task.status}.")
    is_holder = _check_holder(draft, task, command)
    _warn_of_rival(draft, task, command)
    draft.warn_if_ended(command.assignee, "so nobody may take this task")
    wanted: dict[str, Any] = {
        name: value
        for name in ("status", "title", "description", "deps", "priority", "tags")
        if (value := getattr(command, name)) is not None
    }
    wanted |= {
        name: value or None
        for name in ("assignee", "parent", "metadata")
        if (value := getattr(command, name)) is not None
    }
    wanted["not_before"] = still_ahead(command.not_before or task.not_before, draft.now)
    changes = differences(task, wanted)
    after = replace(task, **changes)
    if "deps" in changes or "parent" in changes:
        dependencies.check(state, task.id, after.deps, after.parent, workflow_id=task.workflow_id)
    if "status" in changes:
        changes["status"] = status_after(state, replace(after, status=task.status), after.status)

    takes_over = command.takeover and task.holder is not None and not is_holder
    if takes_over:
        # Whoever only retries or ends another's task is not taking its work on.
        takes_it_on = after.status == "in_progress" and command.assignee is None
        assignee = draft.agent if takes_it_on and task.assignee and not task.is_for_a_role else task.assignee
        draft.emit(TaskTakenOver(task.id, task.holder or "", assignee=assignee))
    elif changes.get("assignee") not in (None, task.holder) and task.lease_expires_at:
        draft.warn(
            f"{task.holder} still holds the lease, until it lets go or {after.assignee} passes `takeover`."
        )
    if not TRANSITIONS[after.status].keeps_lease:
        changes |= differences(task, {"lease_expires_at": None})
    elif (is_holder or takes_over) and task.lease_seconds:
        changes["lease_expires_at"] = draft.now + timedelta(seconds=task.lease_seconds)
    if changes.get("not_before") and after.status == "in_progress":
        draft.warn('It is in progress. `not_before` holds it only once you pass status="pending".')
    checkout = {}
    if _brings_work(after, command) if takes_over else _is_at_work(draft, task, command, is_holder):
        begins = takes_over or changes.get("status") == "in_progress"
        checkout = checkout_of(draft, command, None if begins else task)
    if changes or command.comment or checkout:
        draft.emit(TaskUpdated(task.id, **changes, **checkout, comment=command.comment or None))
    if takes_over and task.holder and task.lease_expires_at:
        draft.send_message(
            task.holder,
            "claim",
            f"{draft.agent} took over the task [{task.id}]. Stop working on it.",
            about=task.id,
        )
    left = state.tasks[task.id]
    if "status" in changes and left.retries_used < left.retries and can_make(state, left, "retry"):
        draft.emit(TaskRetried(task.id, status_after(state, left, "retry")))
    unblocked = dependencies.propagate(draft, task)
    fencing_token = state.tasks[task.id].fencing_token if takes_over else None
    return standing(state, task.id, fencing_token=fencing_token, unblocked=unblocked)


def _check_holder(draft: Draft, task: Task, command: UpdateTask) -> bool:
    """Whether the caller is the task's latest holder. Refuses what only that holder may do."""
    is_holder = draft.holds(task.holder, task.fencing_token, command.fencing_token)
    if (
        task.holder
        and not (is_holder or command.takeover)
        and (command.status or command.fencing_token is not None)
    ):
        why = (
            "Your fencing_token is out of date"
            if command.fencing_token not in (None, task.fencing_token)
            else "Only its holder sets its status"
        )
        raise Refusal(
            "conflict",
            f"{why}: [{task.id}] was last leased to {task.holder}, and is {task.status}. "
            "Leave it, or pass `takeover`.",
            holder=task.holder,
            status=task.status,
        )
    return is_holder


def _is_at_work(draft: Draft, task: Task, command: UpdateTask, is_holder: bool) -> bool:
    """Whether the work is in the caller's checkout. It is not in that of someone who comments or plans."""
    if task.worker:
        return is_holder or draft.state.agents.are_one(task.worker, draft.agent)
    return command.status in ("in_progress", "completed", "failed") and command.status != task.status


def _brings_work(after: Task, command: UpdateTask) -> bool:
    """For a takeover. Whoever only retries or ends another's task is in a checkout that lacks its work."""
    is_on_its_branch = bool(after.branch) and command.branch == after.branch
    return after.status == "in_progress" or (after.status == "completed" and is_on_its_branch)


def _warn_of_rival(draft: Draft, task: Task, command: UpdateTask) -> None:
    """A task that was started with no lease has no holder to guard it, so others are told who has it."""
    if not command.status or task.lease_expires_at or command.takeover:
        return
    agents, assignee = draft.state.agents, command.assignee or task.assignee
    if task.worker and not agents.are_one(task.worker, draft.agent):
        draft.warn(f"{task.worker} already has [{task.id}] in progress. Agree who goes on with it.")
    elif (
        command.status == "in_progress"
        and assignee
        and address(assignee) not in agents.addresses(draft.agent)
    ):
        draft.warn(f"[{task.id}] is assigned to {assignee}. Agree who does it.")
