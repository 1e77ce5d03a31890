"""The list of what needs a person, and the operations that deal with it."""

from collections import Counter

from msgspec.structs import replace

from eventlog.events.messages import OWNER
from mcp_gateway.core.access import Grant
from mcp_gateway.core.arguments import Arguments, Limit
from mcp_gateway.core.results import Budget, Result
from mcp_gateway.oversight.rules.concern import KINDS, Concern
from mcp_gateway.oversight.rules.concerns import concerns, place
from mcp_gateway.oversight.rules.decisions import (
    Dismiss,
    Dismissed,
    SettleBallot,
    Settled,
    dismiss,
    settle_ballot,
)
from mcp_gateway.pipeline.call import Call
from mcp_gateway.pipeline.identity import Home, visible_states
from mcp_gateway.pipeline.operation import Operation, write
from mcp_gateway.runtime import metrics
from mcp_gateway.runtime.gateway import Gateway
from mcp_gateway.work.rules.stalls import Outlook
from projections.folds.state import State


class GetStatus(Arguments, frozen=True, kw_only=True):
    """What needs a person, here and in `global`."""

    limit: Limit = 100


class GetFleetStatus(GetStatus, frozen=True, kw_only=True):
    """What needs a person, in every workspace that the caller may read."""


class Status(Result, frozen=True):
    items: list[Concern]
    counts: dict[str, int]  # Of all, by kind, whether or not they fit in `items`.
    more: bool


async def get_status(call: Call, command: GetStatus) -> Status:
    return _status(call, command, [space.state for space in call.in_view])


async def get_fleet_status(call: Call, command: GetFleetStatus) -> Status:
    return _status(call, command, visible_states(call.gateway.replica, call.grant))


def _status(call: Call, command: GetStatus, states: list[State]) -> Status:
    found, budget = _concerns_in(call.gateway, states), Budget(command.max_tokens)
    reads_for_owner = call.grant.includes("admin") or call.reader == OWNER
    items = budget.take(found if reads_for_owner else map(_without_private_words, found), command.limit)
    call.warn_of_more(budget, "raise `limit` or `max_tokens`")
    return Status(items, _counts(found), budget.more)


def measure(gateway: Gateway, grant: Grant) -> None:
    for kind, count in _counts(_concerns_in(gateway, visible_states(gateway.replica, grant))).items():
        metrics.CONCERNS.labels(kind).set(count)


def _concerns_in(gateway: Gateway, states: list[State]) -> list[Concern]:
    now = gateway.clock.now()
    outlooks = (Outlook(state, gateway.roster(state.name), now) for state in states if state.exists)
    return sorted((concern for outlook in outlooks for concern in concerns(outlook)), key=place)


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
    Operation("dismiss", Dismiss, Dismissed, write(dismiss), scope="admin"),
    Operation(
        "settle_ballot",
        SettleBallot,
        Settled,
        write(settle_ballot, embed=True),
        scope="admin",
        home=_BALLOT_HOME,
    ),
]
