"""An attempt by `fleetlog work`: one agent, one lease and one command, which begin and end together."""

from datetime import timedelta
from typing import Annotated, Any, Literal

from msgspec import Meta

from eventlog.events.agents import AgentStarted
from eventlog.events.tasks import TaskLeased, TaskStatus, TaskUpdated
from mcp_gateway.agents.rules import lifecycle
from mcp_gateway.agents.rules.lifecycle import Role, Worktree
from mcp_gateway.agents.rules.offers import Offers, is_open
from mcp_gateway.core.arguments import Command, Id, Name, Note, Serial, Text, Title, TtlSeconds
from mcp_gateway.core.draft import Draft
from mcp_gateway.core.results import Result
from mcp_gateway.core.secrets import Masker
from mcp_gateway.work.rules import leases
from mcp_gateway.work.rules.checkouts import FromCheckout
from mcp_gateway.work.rules.dependencies import require_task
from mcp_gateway.work.rules.followers import followers
from mcp_gateway.work.rules.tasks import UpdateTask, update_task
from mcp_gateway.work.rules.transitions import can_make, status_after
from projections.folds.agents import FLEETLOG, conversation_of
from projections.folds.state import State
from projections.folds.tasks import Task

TRIES_MAX = 3
LEASE_SECONDS = 300
RENEWED_WITH_LEFT = 2 / 3  # Of its term. That much is how long the gateway may be away.
# With the summary, this fits in what the next attempt is shown of a comment.
OUTPUT_LENGTH = 1500
GIVEN_UP = f"That makes {TRIES_MAX} attempts that were cut short, so the task has failed."
STRANDED = (
    "That work is not on the branch, so the task is blocked. "
    "Commit it there and complete the task from that folder, or set it pending for a worker with --commit."
)

MaybeBlank = Meta(extra={"may_be_blank": True})
Outcome = Literal["completed", "failed", "blocked", "stopped"]


class BeginAttempt(Command, frozen=True, kw_only=True):
    """Lease the most urgent ready task and start the calling agent, or do neither. It takes tasks that are
    assigned to nobody, to `role` or to `worker`. If the lease runs out, the agent ends."""

    workflow: Title | None = None
    role: Role | None = None
    worker: Name | None = None
    host: Title | None = None
    ttl_seconds: TtlSeconds = LEASE_SECONDS


class KeepAttempt(FromCheckout, frozen=True, kw_only=True):
    """Say that an attempt's command still runs, and where. It renews the lease when that is due. `lost`
    says why the command must stop."""

    task_id: Id
    fencing_token: Serial
    ttl_seconds: TtlSeconds = LEASE_SECONDS
    worktree: Worktree | None = None


class EndAttempt(FromCheckout, frozen=True, kw_only=True):
    """End an attempt and its agent. The task gets the `outcome` unless the agent has ended it or another
    has taken it. `stopped` hands it back, or fails it the third time. Credentials are masked, and the end
    of `output` is kept. `uncommitted` says that the work is not on the branch, which blocks the task."""

    task_id: Id
    fencing_token: Serial
    outcome: Outcome
    summary: Annotated[Note, MaybeBlank] = ""
    output: Annotated[Text, MaybeBlank] = ""
    uncommitted: bool = False


class Begun(Result, frozen=True):
    task_id: str
    fencing_token: int


class Kept(Result, frozen=True):
    seconds_left: float
    lost: str | None = None


class AttemptEnded(Result, frozen=True):
    status: TaskStatus
    is_awaited: bool = False  # Other tasks cannot begin, since this one is not completed.


def begin_attempt(draft: Draft, wanted: tuple[BeginAttempt, bool]) -> Begun | None:
    command, is_lasting = wanted
    draft.require_name("Claiming")
    state = draft.state
    task = Offers(state, draft.roster, draft.now, command.worker, command.role, command.workflow).first()
    if not task:
        return None
    status = status_after(state, task, "lease")
    draft.emit(TaskLeased(task.id, command.ttl_seconds, status, fixed_term=True, supervised=True))
    begun = Begun(task.id, state.n)
    terms = {name: getattr(command, name) for name in ("host", "role", "worker", "workflow")}
    draft.emit(AgentStarted(conversation_of(begun.fencing_token), lasting=is_lasting, **terms))
    return begun


def keep_attempt(draft: Draft, command: KeepAttempt) -> Kept:
    task = require_task(draft.state, command.task_id)
    if not _is_latest(draft, task, command.fencing_token):
        return Kept(0, f"{task.holder} took the task over, and it is {task.status}")
    if not is_open(draft.state, draft.agent, command.fencing_token):
        return Kept(0, "its agent was ended" if task.lease_expires_at else "its lease ran out")
    if command.worktree:
        _note_whereabouts(draft, task, command)
    if not task.lease_expires_at:  # The agent has ended the task itself, and may still tidy up.
        return Kept(command.ttl_seconds)
    seconds_left = (task.lease_expires_at - draft.now).total_seconds()
    # An agent that claims its own task again changes the term, and a dead host would then hold it too long.
    is_ours = task.fixed_term and task.lease_seconds == command.ttl_seconds
    if is_ours and seconds_left > command.ttl_seconds * RENEWED_WITH_LEFT:
        return Kept(seconds_left)
    term: dict[str, Any] = {} if is_ours else {"lease_seconds": command.ttl_seconds, "fixed_term": True}
    expires_at = draft.now + timedelta(seconds=command.ttl_seconds)
    draft.emit(TaskUpdated(task.id, lease_expires_at=expires_at, **term))
    return Kept(command.ttl_seconds)


def end_attempt(draft: Draft, command: EndAttempt) -> AttemptEnded:
    state, mask = draft.state, Masker().mask
    task = require_task(state, command.task_id)
    is_latest = _is_latest(draft, task, command.fencing_token)
    status, verdict = _status_after(draft, task, command) if is_latest else (None, "")
    # Masked before it is cut, since half a credential would not be recognised.
    words = " ".join(filter(None, [mask(command.summary), verdict]))
    comment = "\n\n".join(filter(None, [words, _end_of(mask(command.output))])) or None
    checkout = mask({"branch": command.branch, "commit": command.commit}) if is_latest else {}
    if status:
        if any(checkout.values()) and not task.worker:  # `update_task` takes these only from a worker.
            draft.emit(TaskUpdated(task.id, **checkout))
        update_task(draft, UpdateTask(task_id=task.id, status=status, comment=comment, **checkout))
    elif comment or is_latest:  # Even with nothing to say: from now on, its worker is free for other tasks.
        draft.emit(TaskUpdated(task.id, comment=comment, **checkout))
    _end_agent(draft, draft.agent, command.fencing_token, "its attempt ended")
    task = state.tasks[task.id]
    return AttemptEnded(task.status, task.status != "completed" and _is_awaited(state, task))


def lapse(draft: Draft, task: Task) -> None:
    """End any lease that ran out. An attempt's agent goes with it, since its host will hardly report that."""
    assert task.holder
    is_attempt = is_open(draft.state, task.holder, task.fencing_token)
    if is_attempt and task.tries >= TRIES_MAX:
        comment = f"The lease of {task.holder} ran out. {GIVEN_UP}"
        failure = UpdateTask(
            task_id=task.id,
            status="failed",
            comment=comment,
            fencing_token=task.fencing_token,
            branch=task.branch,
            commit=task.commit,
        )
        update_task(draft, failure)
    else:
        leases.lapse(draft, task)
    if is_attempt:
        _end_agent(draft, task.holder, task.fencing_token, "its lease ran out")


def _is_latest(draft: Draft, task: Task, fencing_token: int) -> bool:
    return (task.holder, task.fencing_token) == (draft.agent, fencing_token)


def _note_whereabouts(draft: Draft, task: Task, command: KeepAttempt) -> None:
    agent = draft.state.agents[draft.agent]
    checkout: dict[str, Any] = {"branch": command.branch, "commit": command.commit}
    known: dict[str, Any] = {name: getattr(agent, name) for name in ("client", "host", "role", "lasting")}
    draft.emit(
        AgentStarted(conversation_of(command.fencing_token), worktree=command.worktree, **checkout, **known)
    )
    if any(checkout.values()):
        draft.emit(TaskUpdated(task.id, **checkout))


def _status_after(draft: Draft, task: Task, command: EndAttempt) -> tuple[TaskStatus | None, str]:
    """The status to give the task, if any, and why if that is not the outcome's own."""
    state, outcome = draft.state, command.outcome
    has_lapsed = not is_open(state, draft.agent, command.fencing_token) and (
        task.status == "pending" or task.ended_by == FLEETLOG
    )
    # Work that was finished still counts after a lapse. A failure does not, as the lapse may have caused it.
    is_ours_to_end = task.status == "in_progress" or (has_lapsed and outcome == "completed")
    if is_ours_to_end and outcome in ("failed", "blocked"):
        return outcome, ""
    completes = is_ours_to_end and outcome == "completed" and can_make(state, task, "completed")
    if completes or task.status == "completed":
        if command.uncommitted:
            return "blocked", STRANDED
        return "completed" if completes else None, ""
    if task.status in ("in_progress", "pending") and task.tries >= TRIES_MAX:
        return "failed", GIVEN_UP
    return "pending" if task.status == "in_progress" else None, ""


def _is_awaited(state: State, task: Task) -> bool:
    waiters = (each for each in followers(state, task) if each.id != task.parent)
    return any(each.status == "pending" or each.blocked_upstream for each in waiters)


def _end_agent(draft: Draft, name: str, fencing_token: int | None, reason: str) -> None:
    """A name that a token is bound to may have other conversations, which go on."""
    if agent := draft.state.agents.living(name):
        lifecycle.end(draft, agent, conversation_of(fencing_token) if agent.lasting else None, reason)


def _end_of(output: str) -> str:
    output = output.strip()
    if len(output) <= OUTPUT_LENGTH:
        return output
    end = output[-OUTPUT_LENGTH:]
    whole_lines = end.partition("\n")[2]
    return "…\n" + whole_lines if len(whole_lines) > OUTPUT_LENGTH // 2 else "…" + end
