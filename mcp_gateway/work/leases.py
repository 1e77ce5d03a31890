"""The tool that claims a task, and the wait for one that is ready."""

import time

from msgspec.structs import replace

from mcp_gateway.core.refusals import did_you_mean, listed
from mcp_gateway.core.results import Budget, Result, clipped
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.rules.leases import ClaimTask, available, claim_task
from mcp_gateway.work.tasks import DepComment, TaskView, as_left
from projections.folds.state import State

COMMENT_LENGTH = 2000


class ClaimedTask(Result, frozen=True):
    task: TaskView | None
    fencing_token: int | None
    more: bool = False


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
        whose = task.responsible or task.worker
        return f"[{task.id}] is {task.status}" + (f", with {whose}." if whose else ".")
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
