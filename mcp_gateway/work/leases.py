"""The tool that claims a task, and the wait for one that is ready."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from mcp_gateway.core.refusals import did_you_mean, listed
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.times import rfc3339
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.claimant import Claimant
from mcp_gateway.pipeline.identity import Home
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.waits import Cue
from mcp_gateway.work import briefing
from mcp_gateway.work.attempts import Attempt
from mcp_gateway.work.cues import offers, task_changes
from mcp_gateway.work.rules.leases import ClaimTask, available, claim_task
from mcp_gateway.work.rules.tasks import Standing
from mcp_gateway.work.tasks import TaskView, as_left
from projections.folds.agents import standing_changes
from projections.folds.state import State


class ClaimedTask(Result, frozen=True):
    task: TaskView | None
    fencing_token: int | None
    more: bool = False
    attempts: tuple[Attempt, ...] = ()
    parent: briefing.Parent | None = None
    memories: tuple[briefing.RelatedMemory, ...] = ()


async def claim_when_ready(call: Call, command: ClaimTask) -> ClaimedTask:
    left = await (_claim_in_turn(call, command) if command.wait_seconds else call.write(claim_task, command))
    if left is None:
        call.warn(_why_none(call.state, command))
        return ClaimedTask(None, None)
    task, shown, budget = call.state.tasks[left.id], as_left(call.state, left), Budget(command.max_tokens)
    # A long description is given whole, and leaves the rest at least half of the room.
    half = budget.left // 2
    budget.spend(shown)
    budget.left = max(budget.left, half)
    attempts = await briefing.earlier_attempts(call, task, budget, through=left.fencing_token)
    parent = briefing.parent_of(call.state, task, budget)
    memories = await briefing.related_memories(call, task, budget)
    deps = briefing.dep_results(call.state, task, budget)
    if budget.more:
        call.warn("Not all of its past, or every dep's comment, fits: `get_tasks` has the rest.")
    shown = replace(shown, dep_comments=deps)
    return ClaimedTask(shown, left.fencing_token, budget.more, attempts, parent, memories)


async def _claim_in_turn(call: Call, command: ClaimTask) -> Standing | None:
    claimant, deadline = Claimant(call), time.monotonic() + command.wait_seconds
    left, waited_as = await claimant.write(claim_task, command), None
    while not left and (addresses := call.state.agents.addresses(call.agent)) != waited_as:
        left, waited_as = await _wait_as(addresses, call, claimant, command, deadline), addresses
    return left


async def _wait_as(
    addresses: list[str], call: Call, claimant: Claimant, command: ClaimTask, deadline: float
) -> Standing | None:
    """The first in line looks out for the tasks that all in it could take, and each for those in its name."""
    own, *roles = addresses
    with call.in_line("task", command.task_id, command.workflow, command.tags, *roles) as place:

        def has_new_role() -> bool:
            """It then belongs in another line."""
            return call.state.agents.addresses(call.agent) != addresses

        def is_time() -> bool:
            is_concerned = place.is_first or call.state.tasks.open_for(own)
            return has_new_role() or bool(is_concerned and available(call.state, command, call.agent))

        def cues() -> Iterator[Cue]:
            yield place.turn
            yield from (call.cue(standing_changes, name) for name in call.state.agents.above(call.agent))
            if named := call.state.tasks.get(command.task_id):
                # By its id, it can be taken before it is ready.
                yield from (call.cue(task_changes, each) for each in (named.id, *named.deps))
            else:
                yield from (
                    call.cue(offers, name) for name in ([None, *addresses] if place.is_first else [own])
                )

        while await claimant.wait(is_time, deadline, cues) and not has_new_role():
            if left := await claimant.write(claim_task, command):
                place.is_served = True
                return left
    return None


def _why_none(state: State, command: ClaimTask) -> str | None:
    if task := state.tasks.get(command.task_id):
        if task.status == "pending" and (waiting := state.tasks.unfinished_deps(task)):
            return f"[{task.id}] is not ready: it waits for {listed(waiting)}."
        if task.status == "pending" and task.not_before:
            return f"[{task.id}] is held until {rfc3339(task.not_before)}."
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
