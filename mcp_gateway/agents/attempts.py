"""The operations behind `fleetlog work`."""

import time
from math import inf

from msgspec.structs import replace

from eventlog.events.messages import address
from eventlog.events.tokens import Scope
from mcp_gateway.agents.lifecycle import hear, require_right_to_report
from mcp_gateway.agents.rules import attempts
from mcp_gateway.agents.rules.attempts import AttemptEnded, BeginAttempt, EndAttempt, KeepAttempt, Kept
from mcp_gateway.agents.rules.lifecycle import Role
from mcp_gateway.agents.rules.offers import Offers, foundations
from mcp_gateway.core.arguments import Arguments, Name, Title, WaitSeconds
from mcp_gateway.core.refusals import did_you_mean
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.waits import Cue
from mcp_gateway.work import briefing
from mcp_gateway.work.attempts import Attempt
from mcp_gateway.work.cues import offers as task_offers
from mcp_gateway.work.cues import work_changes
from mcp_gateway.work.tasks import TaskView, task_view

ASSIGNEES_MAX = 10
LOOK_AGAIN_SECONDS = 1
TAKING_SECONDS = 0.05


class AwaitWork(Arguments, frozen=True, kw_only=True):
    """Say whether `begin_attempt` would find a task, and what the caller's token allows. The wait ends when
    one is ready or, with `until_idle`, when no work that is under way can bring one."""

    workflow: Title | None = None
    role: Role | None = None
    worker: Name | None = None
    until_idle: bool = False
    wait_seconds: WaitSeconds = 0


class Prospects(Result, frozen=True):
    ready: bool
    idle: bool
    scope: Scope
    bound_to: str | None = None
    unknown_workflow: str | None = None  # The complaint, in words.
    left_open: int = 0  # These two are given only with `idle`.
    ready_for: tuple[str, ...] = ()  # The assignees of tasks that are ready for other workers.


class Foundation(Result, frozen=True):
    id: str
    branch: str | None
    commit: str | None


class BegunAttempt(Result, frozen=True):
    task: TaskView | None
    agent: str | None = None
    fencing_token: int | None = None
    attempts: tuple[Attempt, ...] = ()
    parent: briefing.Parent | None = None
    memories: tuple[briefing.RelatedMemory, ...] = ()
    builds_on: tuple[Foundation, ...] = ()  # All of them, whatever the budget.


async def await_work(call: Call, command: AwaitWork) -> Prospects:
    def offers() -> Offers:
        name = call.grant.name_for(command.worker)
        return Offers(call.state, call.roster, call.now, name, command.role, command.workflow)

    def is_idle() -> bool:
        return command.until_idle and not offers().may_grow()

    own = command.worker and address(call.grant.name_for(command.worker) or "")
    # Whether more work may come depends on the worker's name, so such a wait shares its line with no other.
    with call.in_line("attempt", command.workflow, command.role, command.until_idle and own) as place:

        def looks_out() -> bool:
            return place.is_first or bool(call.state.tasks.open_for(own))

        def is_time() -> bool:
            return bool(looks_out() and (offers().first() or is_idle()))

        def cues() -> list[Cue]:
            return [place.turn, call.cue(work_changes) if looks_out() else call.cue(task_offers, own)]

        def every() -> float:
            """Time alone can free a task, by making a host count as silent, or show that none will come."""
            is_watchful = command.until_idle or (looks_out() and call.state.agents.in_attempts.count())
            return LOOK_AGAIN_SECONDS if is_watchful else inf

        deadline = time.monotonic() + command.wait_seconds
        place.is_served = await call.wait(is_time, deadline, cues, every=every)
        # The task is taken by another call. Until then, it would wake the whole line, one after another.
        place.pause_after = TAKING_SECONDS if place.is_served else 0
    ready, workflows, complaint = offers().first() is not None, call.state.workflows, None
    if command.workflow and not workflows.named(command.workflow):
        hint = did_you_mean(command.workflow, workflows.runs.groups())
        complaint = f"There is no workflow {command.workflow!r} in {call.workspace_name}.{hint}"
    idle = not ready and is_idle()
    left = offers().left_open() if idle else []
    others = sorted({task.assignee for task in left if task.assignee and call.state.tasks.is_ready(task)})
    return Prospects(
        ready, idle, call.grant.scope, call.grant.agent, complaint, len(left), tuple(others[:ASSIGNEES_MAX])
    )


async def begin_attempt(call: Call, command: BeginAttempt) -> BegunAttempt:
    require_right_to_report(call, call.agent)
    command = replace(command, worker=call.grant.name_for(command.worker))
    begun = await call.write(attempts.begin_attempt, (command, call.grant.agent is not None))
    if begun is None:
        return BegunAttempt(None)
    hear(call, is_working=True)
    task, budget = call.state.tasks[begun.task_id], Budget(command.max_tokens)
    earlier = await briefing.earlier_attempts(call, task, budget, through=begun.fencing_token)
    parent = briefing.parent_of(call.state, task, budget)
    memories = await briefing.related_memories(call, task, budget)
    shown = replace(task_view(call.state, task), dep_comments=briefing.dep_results(call.state, task, budget))
    builds_on = tuple(
        Foundation(each.id, each.branch, each.commit)
        for each in foundations(call.state, task)
        if each.branch or each.commit
    )
    return BegunAttempt(shown, call.agent, begun.fencing_token, earlier, parent, memories, builds_on)


async def keep_attempt(call: Call, command: KeepAttempt) -> Kept:
    require_right_to_report(call, call.agent)
    kept = await call.write(attempts.keep_attempt, command)
    if not kept.lost:
        hear(call, is_working=True)
    return kept


async def end_attempt(call: Call, command: EndAttempt) -> AttemptEnded:
    require_right_to_report(call, call.agent)
    return await call.write(attempts.end_attempt, command)


OPERATIONS = [
    Operation("await_work", AwaitWork, Prospects, await_work, scope="read"),
    Operation("begin_attempt", BeginAttempt, BegunAttempt, begin_attempt, scope="write"),
    Operation("keep_attempt", KeepAttempt, Kept, keep_attempt, scope="write"),
    Operation("end_attempt", EndAttempt, AttemptEnded, end_attempt, scope="write", masks_secrets=True),
]
