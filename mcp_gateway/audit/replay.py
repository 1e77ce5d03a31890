"""A workspace as it stood: what an agent could have known."""

from datetime import datetime

from msgspec.structs import replace

from eventlog.format.names import GLOBAL
from mcp_gateway.coordination.board import BallotView, ClaimView, ballot_view, claim_view
from mcp_gateway.core.arguments import Arguments, Count, Limit, Until
from mcp_gateway.core.refusals import Refusal
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.core.views import MemoryView, view
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.operation import Operation
from mcp_gateway.work.tasks import TaskView, task_view
from projections.folds.state import BEGINNING
from projections.history.moments import Moment

RECORDS_MAX = 10_000
TOKENS_PER_LIST = 1_000_000
LIMITED = ("memories", "claims", "tasks", "ballots")


class GetStateAt(Arguments, frozen=True, kw_only=True):
    """The workspace as it stood `at` a time, or after the event `n`: every rule in force, `global`'s too, and
    up to `limit` each of its live memories, held claims, tasks and open ballots, the last changed first."""

    at: Until | None = None
    n: Count | None = None
    limit: Limit = 50


class Counts(Result, frozen=True):
    rules: int
    memories: int
    claims: int
    tasks: int
    open_tasks: int
    ballots: int


class StateAt(Result, frozen=True):
    at: datetime
    n: int
    rules: list[MemoryView]
    memories: list[MemoryView]
    claims: list[ClaimView]
    tasks: list[TaskView]
    ballots: list[BallotView]
    counts: Counts
    more: bool


async def get_state_at(call: Call, command: GetStateAt) -> StateAt:
    moment, limit = await _moment(call, command), min(command.limit, RECORDS_MAX)
    at = moment.at
    rules = [view(call.state, rule) for rule in await moment.rules()]
    if call.workspace_name != GLOBAL:
        shared = await Moment.find(call.checkpoint, GLOBAL, at)
        rules = [view(call.shared, rule) for rule in await shared.rules()] + rules
    memories, memory_count = await moment.memories(limit)
    claims = await moment.claims()
    task_state, tasks, task_count, open_count = await moment.tasks(limit)
    ballot_state, ballots = await moment.ballots()

    def room() -> Budget:
        return Budget(min(command.max_tokens or TOKENS_PER_LIST, TOKENS_PER_LIST))

    state = StateAt(
        at,
        moment.n,
        rules,
        room().take(view(call.state, memory) for memory in memories),
        room().take(map(claim_view, claims), limit),
        room().take(task_view(task_state, task) for task in tasks),
        room().take((ballot_view(ballot_state, ballot) for ballot in ballots), limit),
        Counts(len(rules), memory_count, len(claims), task_count, open_count, len(ballots)),
        more=False,
    )
    more = any(len(getattr(state, kind)) < getattr(state.counts, kind) for kind in LIMITED)
    return replace(state, more=more)


async def _moment(call: Call, command: GetStateAt) -> Moment:
    state = call.state
    if (command.at is None) == (command.n is None):
        raise Refusal("invalid", "Give either `at`, a time, or `n`, an event's number.")
    if command.n:
        if command.n > state.n:
            raise Refusal(
                "not_found", f"There is no event {command.n} in {state.name!r}. Its last is {state.n}."
            )
        return await Moment.after_event(call.checkpoint, state.name, command.n)
    # A gateway's clock may be a little behind the one that stamped the last event.
    at = min(command.at or BEGINNING, max(call.now, state.at, call.shared.at))
    return await Moment.find(call.checkpoint, state.name, at)


OPERATIONS = [Operation("get_state_at", GetStateAt, StateAt, get_state_at, scope="read")]
