"""The list of what needs a person, and the operations that deal with it."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from eventlog.events.memories import MemoryUpdated
from eventlog.events.messages import OWNER
from mcp_gateway.core.access import Grant
from mcp_gateway.core.arguments import TEXT_BYTES_MAX, Arguments, Id, Limit
from mcp_gateway.core.records import require_memory
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.memory.rules.proposals import effects
from mcp_gateway.memory.rules.revisions import adoption_of
from mcp_gateway.oversight.rules.concern import KINDS, Concern
from mcp_gateway.oversight.rules.decisions import (
    Dismiss,
    Dismissed,
    SettleBallot,
    Settled,
    dismiss,
    settle_ballot,
)
from mcp_gateway.oversight.survey import survey
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home, visible
from mcp_gateway.pipeline.operation import Operation, write
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.gateway import Gateway
from projections.folds.state import State
from projections.history import queries
from projections.replica.workspace import Workspace


class GetStatus(Arguments, frozen=True, kw_only=True):
    """What needs a person, here and in `global`. `dated` adds `arose_at`, which tells a concern from one
    that had its key in another log, or before a restore."""

    limit: Limit = 100
    dated: bool = False


class GetFleetStatus(GetStatus, frozen=True, kw_only=True):
    """What needs a person, in every workspace that the caller may read."""


class Status(Result, frozen=True):
    items: list[Concern]
    counts: dict[str, int]  # Of all, by kind, whether or not they fit in `items`.
    more: bool


class GetProposal(Arguments, frozen=True, kw_only=True):
    """What is proposed for a memory, whole and in plain words. `effects` is empty if nothing is."""

    memory_id: Id


class Proposal(Result, frozen=True):
    effects: list[str]
    proposed_by: str | None = None
    ballot_n: int | None = None  # If one is open.
    for_owner: bool = False


async def get_proposal(call: Call, command: GetProposal) -> Proposal:
    state = call.state
    memory = require_memory(state, command.memory_id, even_forgotten=True)
    if not (proposal := _proposal_for(state, memory.id)):
        return Proposal([])
    said = effects(state, proposal, length=TEXT_BYTES_MAX)
    if ballot := state.ballots.open_on(memory.id):
        return Proposal(said, ballot.proposed_by, ballot.n, ballot.for_owner)
    return Proposal(said, memory.updated_by)


async def settle_and_tell(call: Call, command: SettleBallot) -> Settled:
    proposal = _proposal_for(call.state, command.memory_id)
    said = effects(call.state, proposal) if proposal else []
    settled = await call.write(settle_ballot, command, embed=True)
    is_that_one = call.state.ballots[settled.ballot_n].proposal == proposal
    return replace(settled, effects=tuple(said)) if is_that_one else settled


def _proposal_for(state: State, memory_id: str) -> MemoryUpdated | None:
    if ballot := state.ballots.open_on(memory_id):
        return ballot.proposal
    memory = state.memories.get(memory_id)
    return adoption_of(memory) if memory and memory.status == "proposed" else None


async def get_status(call: Call, command: GetStatus) -> Status:
    return await _status(call, command, call.in_view)


async def get_fleet_status(call: Call, command: GetFleetStatus) -> Status:
    return await _status(call, command, visible(call.gateway.replica, call.grant))


async def _status(call: Call, command: GetStatus, spaces: Iterable[Workspace]) -> Status:
    found, budget = await survey(call.gateway, spaces), Budget(command.max_tokens)
    reads_for_owner = call.grant.includes("admin") or call.reader == OWNER
    items = budget.take(found if reads_for_owner else map(_without_private_words, found), command.limit)
    call.warn_of_more(budget, "raise `limit` or `max_tokens`")
    return Status(await _dated(call, items) if command.dated else items, _counts(found), budget.more)


async def _dated(call: Call, found: list[Concern]) -> list[Concern]:
    """With the time of the event that each key names. Unlike `since`, it never moves."""
    numbers = [_event_number(concern) for concern in found]
    times = {}
    for workspace in {concern.workspace for concern in found}:
        times[workspace] = await queries.times_of(call.checkpoint, workspace, numbers)
    return [
        replace(concern, arose_at=times[concern.workspace].get(n))
        for concern, n in zip(found, numbers, strict=True)
    ]


def _event_number(concern: Concern) -> int:
    """It follows the key's word, except that a backlog's key names its oldest task first."""
    return int(concern.key.split("-")[2 if concern.kind == "untaken_work" else 1])


async def measure(gateway: Gateway, grant: Grant) -> None:
    for kind, count in _counts(await survey(gateway, visible(gateway.replica, grant))).items():
        metrics.CONCERNS.labels(kind).set(count)


def _counts(found: list[Concern]) -> dict[str, int]:
    counted = Counter(concern.kind for concern in found)
    return {kind: counted[kind] for kind in KINDS}


def _without_private_words(concern: Concern) -> Concern:
    if concern.kind != "question":
        return concern
    summary = "A message waits for the owner. It takes an admin token to read."
    return replace(concern, summary=summary, advice="fleetlog inbox", subject=None, agent=None, text=None)


_BALLOT_HOME = Home(
    lambda state, command, _: (
        (command.memory_id in state.memories) + bool(state.ballots.open_on(command.memory_id))
    ),
    id_argument="memory_id",
    reaches_global=True,
)
OPERATIONS = [
    Operation("get_status", GetStatus, Status, get_status, scope="read"),
    Operation("get_fleet_status", GetFleetStatus, Status, get_fleet_status, scope="read", whole_gateway=True),
    Operation("get_proposal", GetProposal, Proposal, get_proposal, scope="read", home=_BALLOT_HOME),
    Operation("dismiss", Dismiss, Dismissed, write(dismiss), scope="admin"),
    Operation(
        "settle_ballot",
        SettleBallot,
        Settled,
        settle_and_tell,
        scope="admin",
        home=_BALLOT_HOME,
    ),
]
