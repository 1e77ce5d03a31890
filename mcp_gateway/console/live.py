"""The one call that an open console keeps waiting, so that it learns when to read again."""

import os
import time
from datetime import datetime
from typing import Annotated, get_args

from eventlog.events.tasks import TaskStatus
from eventlog.events.tokens import Scope
from mcp_gateway.console import brain
from mcp_gateway.core.access import EVERY_WORKSPACE
from mcp_gateway.core.arguments import Arguments, Title, WaitSeconds, described
from mcp_gateway.core.results import Result
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import visible
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.runtime.waits import any_commit
from projections.replica.workspace import Workspace

LOOK_SECONDS = 0.25  # For all but the workspace's own commits. Few consoles are open, and a look is cheap.


class WatchWorkspace(Arguments, frozen=True, kw_only=True):
    """Wait until the workspace, `global` or a brain command moves on, or there is a new workspace.
    Then say where things stand."""

    after: Annotated[Title, described("The last reply's `mark`")] | None = None
    wait_seconds: WaitSeconds = 0


class ListExpectedWorkspaces(Arguments, frozen=True, kw_only=True):
    """The workspaces that the gateway's repositories and the caller's token name, even if empty."""


class Expected(Result, frozen=True):
    names: list[str]


class LiveCounts(Result, frozen=True):
    memories: int
    decisions: int
    stale: int
    ballots: int
    tasks: dict[str, int]


class Pulse(Result, frozen=True):
    mark: str
    now: datetime
    exists: bool
    events: int
    head_hash: str
    counts: LiveCounts
    scope: Scope
    may_write: bool
    token_agent: str | None
    has_repository: bool
    brain_run: brain.BrainRun | None
    # The rest tell the console which of its buttons could only be refused.
    may_write_global: bool
    may_verify_log: bool
    is_verified: bool  # The caller's token vouches for its name.
    has_agent_tokens: bool
    has_model: bool


async def watch_workspace(call: Call, command: WatchWorkspace) -> Pulse:
    def has_agent_tokens() -> bool:
        return any(token.agent or token.agent_prefix for token in call.gateway.system.tokens.valid.rising())

    def mark() -> str:
        run = brain.RUNS.get(call.workspace_name)
        replica, sees_all = call.gateway.replica, EVERY_WORKSPACE in call.grant.workspaces
        in_use = replica.existing if sees_all else len(list(visible(replica, call.grant)))
        return f"{call.state.n}.{call.shared.n}.{in_use}.{has_agent_tokens():d}.{run.mark if run else ''}"

    deadline, moves = time.monotonic() + command.wait_seconds, [call.cue(any_commit)]
    await call.wait(lambda: mark() != command.after, deadline, lambda: moves, every=lambda: LOOK_SECONDS)
    state, grant = call.state, call.grant
    return Pulse(
        mark(),
        call.now,
        state.exists,
        call.workspace.head.n,
        call.workspace.head.hash,
        _counts(call.workspace),
        grant.scope,
        grant.may_write(state.name),
        grant.agent,
        state.name in call.gateway.options.repositories,
        brain.RUNS.get(state.name) if grant.includes("admin") else None,
        may_write_global=grant.may_write(call.shared.name),
        may_verify_log=grant.includes("admin") and EVERY_WORKSPACE in grant.workspaces,
        is_verified=grant.is_bound,
        has_agent_tokens=has_agent_tokens(),
        has_model=(os.environ.get("FLEETLOG_PROVIDER") or "none").strip().lower() != "none",
    )


def _counts(workspace: Workspace) -> LiveCounts:
    state = workspace.state
    in_force, tasks = state.memories.in_force, state.tasks.by_urgency
    return LiveCounts(
        workspace.memory_count,
        in_force.count("decision"),
        sum(len(state.memories.marked_stale(kind)) for kind in in_force.groups()),
        state.ballots.open.count(),
        {status: count for status in get_args(TaskStatus) if (count := tasks.count(status))},
    )


async def list_expected_workspaces(call: Call, _: ListExpectedWorkspaces) -> Expected:
    named = {*call.gateway.options.repositories, *call.grant.workspaces} - {EVERY_WORKSPACE}
    return Expected(sorted(filter(call.grant.sees, named)))


OPERATIONS = [
    Operation("watch_workspace", WatchWorkspace, Pulse, watch_workspace, scope="read"),
    Operation(
        "list_expected_workspaces",
        ListExpectedWorkspaces,
        Expected,
        list_expected_workspaces,
        scope="read",
        whole_gateway=True,
    ),
]
