"""Every way in which a task's status changes. The rules name a move, and its event records the outcome.

A new task is pending. An import is no move: it copies the status that another tracker has decided.
"""

from typing import Literal, NamedTuple, get_args

from eventlog.events.tasks import TaskStatus
from mcp_gateway.core.refusals import Refusal, listed
from mcp_gateway.core.times import rfc3339
from projections.folds.state import State
from projections.folds.tasks import Task

# A caller's move has the name of the status that it asks for.
Move = Literal[TaskStatus, "lease", "lapse", "hand back", "retry", "block", "unblock"]

ANY: tuple[TaskStatus, ...] = get_args(TaskStatus)


class Transition(NamedTuple):
    before: tuple[TaskStatus, ...]
    after: TaskStatus
    needs_deps: bool = False  # Every dep must be completed first.
    keeps_lease: bool = False  # So work begins, which `not_before` holds back.


TRANSITIONS: dict[Move, Transition] = {
    # By `update_task`. Once a task has been leased, these are for its holder, unless `takeover`.
    "pending": Transition(ANY, "pending"),
    "in_progress": Transition(ANY, "in_progress", needs_deps=True, keeps_lease=True),
    "blocked": Transition(ANY, "blocked"),
    "completed": Transition(ANY, "completed", needs_deps=True),
    "failed": Transition(ANY, "failed"),
    "cancelled": Transition(ANY, "cancelled"),
    # By `claim_task`, when its lease runs out, and when its agent ends.
    "lease": Transition(("pending",), "in_progress", needs_deps=True, keeps_lease=True),
    "lapse": Transition(("in_progress",), "pending"),
    "hand back": Transition(("in_progress",), "pending"),
    # In a workflow: a node that has retries left, and one that waits on a failed or cancelled node.
    "retry": Transition(("failed",), "pending"),
    "block": Transition(("pending",), "blocked"),
    "unblock": Transition(("blocked",), "pending"),
}


def can_make(state: State, task: Task, move: Move) -> bool:
    transition = TRANSITIONS[move]
    return task.status in transition.before and not (
        (transition.needs_deps and state.tasks.unfinished_deps(task))
        or (transition.keeps_lease and task.not_before)
    )


def status_after(state: State, task: Task, move: Move) -> TaskStatus:
    """Refuses a move that the task's deps or its `not_before` do not allow yet."""
    transition = TRANSITIONS[move]
    assert task.status in transition.before
    if transition.needs_deps and (waiting := state.tasks.unfinished_deps(task)):
        raise Refusal(
            "blocked",
            f"[{task.id}] waits for {listed(waiting)}. Complete those first, or change its `deps`.",
            deps=waiting[:100],
        )
    if transition.keeps_lease and task.not_before:
        raise Refusal(
            "blocked",
            f'[{task.id}] is held until {rfc3339(task.not_before)}. To start it, pass not_before="now".',
        )
    return transition.after
